// Put before a user's CUDA host code.
#include "device/portable/caller.h"

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

extern "C" {
__attribute__((visibility("default"))) int kgauge_cuda_error;
}

namespace kgauge {

template <>
inline constexpr bool kIsFloat<const __half> = true;
template <>
inline constexpr bool kIsFloat<const __nv_bfloat16> = true;
template <>
inline constexpr bool kIsFloat<const __nv_fp8_e4m3> = true;
template <>
inline constexpr bool kIsFloat<const __nv_fp8_e5m2> = true;

// A launch with a bad grid fails in silence unless somebody asks.
inline const char* last_cuda_error() {
  const cudaError_t error = cudaGetLastError();
  kgauge_cuda_error = error;
  return error == cudaSuccess || error == cudaErrorNotReady ? nullptr : cudaGetErrorString(error);
}

}  // namespace kgauge
