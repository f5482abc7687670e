// What a busy GPU does to a kernel, and an idle one does not.
#pragma once

#include "device/cuda/context.h"
#include "device/device.h"

namespace kgauge {

std::unique_ptr<QuietFaults> make_quiet_faults(Device& device, CudaContext& context);

}  // namespace kgauge
