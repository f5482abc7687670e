// How many blocks of a kernel a GPU holds at once, by NVIDIA's own calculator.
#pragma once

#include <cuda_occupancy.h>

#include "device/cuda/driver.h"
#include "device/resources.h"

namespace kgauge {

cudaOccDeviceProp occupancy_limits(CUdevice device);

// From its registers, shared memory, block and grid. It adds nothing for a GPU that the calculator does not know.
Resources with_occupancy(Resources kernel, const cudaOccDeviceProp& limits);

}  // namespace kgauge
