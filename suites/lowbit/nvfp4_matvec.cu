// NVFP4 weights times a vector, with one warp for each row.
#include <cuda_fp8.h>

#include "../common/reduce.cuh"

__device__ float decode_fp4(int code) {
  const int exponent = code >> 1 & 3, mantissa = code & 1;
  const float size = 0.5f * (exponent == 0 ? mantissa : (2 + mantissa) << (exponent - 1));
  return (code & 8) != 0 ? -size : size;
}

template <typename T>
__global__ void nvfp4_matvec(const unsigned char* w, const __nv_fp8_e4m3* scales, const float* scale, const T* x, T* y,
                             int k) {
  const long start = static_cast<long>(blockIdx.x) * k;
  float sum = 0;
  for (int first = 16 * threadIdx.x; first < k; first += 16 * 32) {
    float unscaled = 0;
    for (int l = first; l < first + 16; ++l)
      unscaled += decode_fp4(w[(start + l) / 2] >> l % 2 * 4) * static_cast<float>(x[l]);
    sum += unscaled * static_cast<float>(scales[(start + first) / 16]);
  }
  sum = warp_reduce(sum, Add());
  if (threadIdx.x == 0) y[blockIdx.x] = sum * *scale;
}
