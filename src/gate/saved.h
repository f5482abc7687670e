// Compares two saved files, whose trials are not paired.
#pragma once

#include "gate/setting.h"

namespace kgauge {

// Fails if the files are of different devices, methods or formats, unless `force` is set.
Comparison compare_saved(const Both<std::string>& files, const Setting& setting, bool force);

}  // namespace kgauge
