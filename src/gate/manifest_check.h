// Finds the rows of a manifest that name something missing. It builds nothing and needs no device.
#pragma once

#include "gate/manifest.h"

namespace kgauge {

// Fails with one line for each such row. Returns a remark for each row of which it cannot be sure.
Strings check_manifest(const Manifest& manifest);

}  // namespace kgauge
