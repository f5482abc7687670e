// An online softmax over scores that a mask has set to minus infinity.
#include "../dialect.h"

FUNCTION float score(Input x, const GLOBAL unsigned char* keep, int e) { return keep[e] ? x[e] : MINUS_INFINITY; }

// While every score so far is masked, the running maximum is minus infinity, and subtracting it gives NaN.
KERNEL masked_softmax(Input x, const GLOBAL unsigned char* keep, Output y, int rows, int n, int guarded) {
  EACH_THREAD(i, rows) {
    float top = MINUS_INFINITY, sum = 0;
    for (int e = i * n; e < (i + 1) * n; ++e) {
      const float next = fmax(top, score(x, keep, e));
      if (guarded && next == MINUS_INFINITY) continue;
      sum = sum * exp(top - next) + exp(score(x, keep, e) - next);
      top = next;
    }
    for (int e = i * n; e < (i + 1) * n; ++e) y[e] = exp(score(x, keep, e) - top) / sum;
  }
}
