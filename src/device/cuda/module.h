// Loads built CUDA code, and binds its kernels or launchers to arguments.
#pragma once

#include "device/cuda/compiler.h"
#include "device/cuda/context.h"
#include "device/device.h"

namespace kgauge {

std::unique_ptr<Module> load_cuda_module(CudaContext& context, const Code& code, const CudaBinary& binary);

// As kernels/signature.h spells what a parameter points at.
std::optional<DType> dtype_of_letters(int letters);

// "void ns::scale<float, 4>(float*)" gives "ns::scale<float, 4>". A name that is not mangled stays as it is.
std::string kernel_name_of(const std::string& symbol);

}  // namespace kgauge
