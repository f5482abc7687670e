// Matrix products in fp64 on the CPU.
#pragma once

#include "device/reference_device.h"

namespace kgauge {

// Through the system's BLAS, loaded on first use. With none installed, plain loops give the same values, slowly.
void multiply_on_cpu(const MatrixProduct& product);
void multiply_by_loops(const MatrixProduct& product);

}  // namespace kgauge
