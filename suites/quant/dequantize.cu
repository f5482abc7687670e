// Each thread decodes eight values, so that a warp's stores are contiguous.
#include "../common/pack.cuh"
#include "formats.h"

template <typename T>
__global__ void dequantize(const unsigned char* __restrict__ w, T* __restrict__ y, long count) {
  const unsigned long at = (blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x) * 8;
  if (at >= count) return;
  const unsigned char* block = w + at / kBlockValues * kBlockBytes;
#pragma unroll
  for (int j = 0; j < 8; j += kWidest<T>)
    store<kWidest<T>>(y + at + j, [&](int i) { return decode(block, at % kBlockValues, j + i); });
}
