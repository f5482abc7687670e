// An fp8 quantiser, with one warp for each group.
#include <cuda_fp8.h>

#include "../common/reduce.cuh"

template <typename T>
__global__ void fp8_quantize(const T* x, __nv_fp8_e4m3* q, float* scale) {
  const long start = blockIdx.x * 128L;
  float largest = 1e-10f;
  for (int j = threadIdx.x; j < 128; j += 32) largest = fmaxf(largest, fabsf(x[start + j]));
  const float own = warp_reduce(largest, Larger()) / 448;
  for (int j = threadIdx.x; j < 128; j += 32) q[start + j] = __nv_fp8_e4m3(static_cast<float>(x[start + j]) / own);
  if (threadIdx.x == 0) scale[blockIdx.x] = own;
}
