// exp and log at the ends of their ranges: subnormals, infinities and NaN.
#include "../dialect.h"

KERNEL exp_flushed(Input x, Output y, int n) {
  EACH_THREAD(i, n) {
    const float value = exp(x[i]);
    y[i] = value < 0x1p-126f ? 0 : value;
  }
}

KERNEL exp_clamped(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = exp(fmin(x[i], 88.7228f)); }

KERNEL logarithm(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = log(x[i]); }

#if BLOCK > 1
KERNEL log_by_intrinsic(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = 0.69314718f * native_log2(x[i]); }
#endif

KERNEL log_clamped(Input x, Output y, int n) { EACH_THREAD(i, n) y[i] = log(fmax(x[i], 1e-30f)); }
