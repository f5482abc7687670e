// Times a kernel as a program on the host sees it: copy the inputs in, launch, copy the outputs back.
#pragma once

#include "launch/copies.h"
#include "launch/kernel.h"

namespace kgauge {

// The median by the host's clock, from and to ordinary pageable memory. It leaves the outputs in `staged`.
double round_trip_us(Device& device, Kernel& kernel, const Copies& staged, double budget_s);

}  // namespace kgauge
