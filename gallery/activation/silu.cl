// SiLU, and the ways in which an elementwise kernel misses its elements or strays from them.
#include "../dialect.h"

FUNCTION float silu_of(float x) { return x / (1 + exp(-x)); }

KERNEL silu(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = silu_of(x[i]); }

KERNEL silu_by_tanh(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = 0.5f * x[i] * (1 + tanh(0.5f * x[i])); }

#if BLOCK > 1
KERNEL silu_by_intrinsics(Input x, Output y, int n) {
  EACH_THREAD(i, n) y[i] = native_divide(x[i], 1 + native_exp(-x[i]));
}
#endif

KERNEL silu_two_of_three(Input x, Output y, int n) {
  EACH_THREAD(i, n) {
    if (i % 3 != 2) y[i] = silu_of(x[i]);
  }
}

KERNEL silu_by_fours(Input x, Output y, int fours) {
  EACH_THREAD(i, fours) {
    for (int j = 4 * i; j < 4 * i + 4; ++j) y[j] = silu_of(x[j]);
  }
}

KERNEL silu_from_minus_one(Input x, Output y, int n) { EACH_THREAD(i, n + 1) y[i - 1] = silu_of(x[i - 1]); }

KERNEL silu_through_input(Output x, Output y, int n) {
  EACH_THREAD(i, n) {
    x[i] = silu_of(x[i]);
    y[i] = x[i];
  }
}

// The epilogue of a BLAS routine, which must not read y when beta is 0.
KERNEL silu_blended(Input x, Output y, int n, float beta) { EACH_THREAD(i, n) y[i] = silu_of(x[i]) + beta * y[i]; }
