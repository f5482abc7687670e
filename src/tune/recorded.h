// Searches a space whose every time Kernel Tuner has recorded, with no device.
#pragma once

#include "model/tuning.h"

namespace kgauge {

// The file is a Kernel Tuner cache, plain or gzipped.
Tuning search_recorded(const std::string& file, int64_t evaluations, uint64_t seed);

}  // namespace kgauge
