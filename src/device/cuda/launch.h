// Launches a CUDA kernel as its spec says.
#pragma once

#include "device/cuda/context.h"
#include "device/device.h"

namespace kgauge {

// Fails unless this GPU can launch the kernel that way, and gives the kernel the attributes that it needs for it.
void prepare_launch(const CudaContext& context, CUfunction function, const Launch& launch);
// `launch` must outlive the call.
Resources resources_of(const CudaContext& context, CUfunction function, const Launch& launch);
Call bind_launch(const CudaContext& context, CUfunction function, const Launch& launch,
                 const std::vector<Span>& tensors);

// Of the driver's error, or of the runtime's.
Cause cause_of_launch_error(int error);

}  // namespace kgauge
