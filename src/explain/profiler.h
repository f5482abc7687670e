// Gathers the evidence on a kernel that has just been timed.
#pragma once

#include "measure/measure.h"

namespace kgauge {

// Replays it in the measurement's own ring, so that it meets the cache as it did when it was timed.
Profile profile_kernel(const Case& c, Device& device, const Kernel& kernel, Measurement& measurement, size_t place,
                       double call_us, bool counters);

}  // namespace kgauge
