// Builds OpenCL programs, and binds their kernels to arguments.
#pragma once

#include "device/opencl/context.h"

namespace kgauge {

std::string opencl_type_name(DType type);
Artifact compile_for_opencl(const ClContext& context, const Code& code);
std::unique_ptr<Module> load_opencl_module(ClContext& context, const Code& code, const std::string& compiled);

}  // namespace kgauge
