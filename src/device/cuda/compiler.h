// Builds CUDA code for one architecture: through NVRTC where it can, and through nvcc where the host is needed.
#pragma once

#include "device/build/artifact.h"
#include "device/code.h"

namespace kgauge {

struct CudaTarget {
  int capability = 0;  // 90 for 9.0
  bool line_info = false;
};

struct CudaBinary {
  std::string builder;  // "nvrtc", "nvcc", or "given" for PTX and cubins
  std::string image;    // a module, or for host functions a shared library
  Strings symbols;      // of each launch's kernel
};
KGAUGE_FIELDS(CudaBinary, builder, image, symbols)

std::string cuda_type_name(DType type);
Artifact compile_for_cuda(const Code& code, const CudaTarget& target);
CudaBinary cuda_binary_of(const Code& code, const Artifact& artifact);
// kgauge's own source to a cubin.
std::string compile_cuda_routines(const std::string& source, const CudaTarget& target);

}  // namespace kgauge
