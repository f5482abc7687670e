// Gated SiLU, on all cores.
#include "activation.h"

template <typename T>
void silu_mul(const T* gate, const T* up, T* y, long count) {
#pragma omp parallel for simd
  for (long i = 0; i < count; ++i) store(y, i, gated(load(gate, i), load(gate, i)) * load(up, i));
}
