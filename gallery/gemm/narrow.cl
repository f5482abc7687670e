// Matrix products that round their operands or their sums to a narrower type, as tensor cores do.
#include "../half.h"

KERNEL gemm_rounded(Input a, Input b, Output c, int m, int n, int k, int mantissa_bits) {
  EACH_THREAD(e, m * n) {
    float sum = 0;
    for (int t = 0; t < k; ++t)
      sum += keep_bits(a[e / n * k + t], mantissa_bits) * keep_bits(b[t * n + e % n], mantissa_bits);
    c[e] = sum;
  }
}

KERNEL gemm_f16(const GLOBAL F16* a, const GLOBAL F16* b, GLOBAL F16* c, int m, int n, int k, int sum_in_f16) {
  EACH_THREAD(e, m * n) {
    float sum = 0;
    for (int t = 0; t < k; ++t) {
      sum += from_f16(a[e / n * k + t]) * from_f16(b[t * n + e % n]);
      if (sum_in_f16) sum = from_f16(to_f16(sum));
    }
    c[e] = to_f16(sum);
  }
}
