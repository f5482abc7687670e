// RMS normalisation in bf16, with one block for each row.
#include "../dialect.h"

// The mean square is over `count` elements. With `round_early`, x is rounded to bf16 again before it is weighted.
KERNEL rmsnorm(const GLOBAL Bf16* x, const GLOBAL Bf16* w, GLOBAL Bf16* y, int rows, int d, int count, float eps,
               int round_early) {
  SHARED float parts[BLOCK];
  EACH_BLOCK(i, rows) {
    float squares = 0;
    EACH_IN_BLOCK(j, d) squares += from_bf16(x[i * d + j]) * from_bf16(x[i * d + j]);
    const float mean = block_sum(squares, parts) / count;
#if BLOCK > 1
    const float scale = rsqrt(mean + eps);
#else
    const float scale = 1 / sqrt(mean + eps);
#endif
    EACH_IN_BLOCK(j, d) {
      const float scaled = from_bf16(x[i * d + j]) * scale;
      y[i * d + j] = to_bf16((round_early ? keep_bits(scaled, 7) : scaled) * from_bf16(w[j]));
    }
  }
}
