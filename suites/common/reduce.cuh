// Reductions whose result every thread gets. All threads of the warp, or of the block, must call them.
#pragma once

template <typename Combine>
__device__ float warp_reduce(float value, Combine combine) {
  for (int step = 16; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

template <typename Combine>
__device__ float block_reduce(float value, Combine combine) {
  __shared__ float of_warps[32];
  value = warp_reduce(value, combine);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < blockDim.x / 32; ++warp) value = combine(value, of_warps[warp]);
  return value;
}

struct Add {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
