// The CUDA backend's entry in the list of backends.
#pragma once

#include "device/backend.h"

namespace kgauge {

// What a spec may ask of CUDA. A build without the toolkit has this much, so that CUDA cases load and are skipped.
inline Backend cuda_backend_outline() {
  return {.name = "cuda",
          .extensions = {".cu", ".cuh", ".ptx", ".cubin"},
          .has_host_functions = true,
          .has_lambdas = true,
          .has_python = true,
          .has_constants = true,
          .has_cuda_launches = true,
          .type_name = dtype_name,
          .devices = []() -> std::vector<DeviceInfo> {
            fail({},
                 "this kgauge was built without CUDA; install it with pip, or install the CUDA toolkit, delete build/ "
                 "and run make");
          }};
}

#ifdef KGAUGE_CUDA_ROOT
Backend cuda_backend();
#else
inline Backend cuda_backend() { return cuda_backend_outline(); }
#endif

}  // namespace kgauge
