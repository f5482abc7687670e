// SiLU, on 16 bytes for each thread.
#include "activation.cuh"

template <typename T>
__global__ void silu(const T* __restrict__ x, T* __restrict__ y, long count) {
  const auto f = [](float v) { return gated(v, v); };
  map(y, count, f, x);
}
