// Gated GELU, on 16 bytes for each thread.
#include "activation.cuh"

// (1 + tanh(z)) / 2 is sigmoid(2 z), which is cheaper.
template <typename T>
__global__ void geglu(const T* __restrict__ gate, const T* __restrict__ up, T* __restrict__ y, long count) {
  const auto f = [](float g, float u) { return gated(g, 1.5957691216f * g * (1 + 0.044715f * g * g)) * u; };
  map(y, count, f, gate, up);
}
