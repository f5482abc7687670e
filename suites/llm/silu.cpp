// SiLU, on all cores.
#include "activation.h"

template <typename T>
void silu(const T* x, T* y, long count) {
#pragma omp parallel for simd
  for (long i = 0; i < count; ++i) store(y, i, gated(load(x, i), load(x, i)));
}
