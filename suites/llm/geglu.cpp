// Gated GELU, on all cores.
#include "activation.h"

// (1 + tanh(z)) / 2 is sigmoid(2 z), which is cheaper.
template <typename T>
void geglu(const T* gate, const T* up, T* y, long count) {
#pragma omp parallel for simd
  for (long i = 0; i < count; ++i) {
    const float g = load(gate, i);
    store(y, i, gated(g, 1.5957691216F * g * (1 + 0.044715F * g * g)) * load(up, i));
  }
}
