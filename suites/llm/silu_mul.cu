// Gated SiLU, on 16 bytes for each thread.
#include "activation.cuh"

template <typename T>
__global__ void silu_mul(const T* __restrict__ gate, const T* __restrict__ up, T* __restrict__ y, long count) {
  const auto f = [](float g, float u) { return gated(g, g) * u; };
  map(y, count, f, gate, up);
}
