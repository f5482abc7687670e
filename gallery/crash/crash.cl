// Kernels that never return an answer. Each should double x.
#include "../dialect.h"

KERNEL twice(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = 2 * x[i]; }

KERNEL twice_if_positive(Input x, Output y, int n) {
  EACH_THREAD(i, n) {
#if defined(__CUDACC__)
    if (x[i] < 0) __trap();
#else
    if (x[i] < 0) __builtin_trap();
#endif
    y[i] = 2 * x[i];
  }
}

KERNEL twice_when_ready(Input x, Output y, const volatile GLOBAL int* ready, int n) {
  while (*ready == 0) {
  }
  EACH_THREAD(i, n) y[i] = 2 * x[i];
}
