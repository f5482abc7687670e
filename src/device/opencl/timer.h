// Times OpenCL launches by their profiling events.
#pragma once

#include "device/opencl/context.h"

namespace kgauge {

// The unit of the driver's times. It writes a byte to `scratch`.
double profiling_tick_ns(const ClContext& context, const Span& scratch);
std::unique_ptr<Timer> make_opencl_timer(ClContext& context, double tick_ns);

}  // namespace kgauge
