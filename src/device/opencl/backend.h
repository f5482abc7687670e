// The OpenCL backend's entry in the list of backends.
#pragma once

#include "device/backend.h"

namespace kgauge {

Backend opencl_backend();

}  // namespace kgauge
