// Softmax along rows, with one thread for each row.
#include "../dialect.h"

FUNCTION float largest(Input x, int n, float start) {
  for (int j = 0; j < n; ++j) start = fmax(start, x[j]);
  return start;
}

FUNCTION float sum_of_exps(Input x, int n, float shift) {
  float sum = 0;
  for (int j = 0; j < n; ++j) sum += exp(x[j] - shift);
  return sum;
}

FUNCTION void normalise(Input x, Output y, int n, float shift, float sum) {
  for (int j = 0; j < n; ++j) y[j] = exp(x[j] - shift) / sum;
}

// The search for the maximum begins at `start`.
KERNEL softmax(Input x, Output y, int rows, int n, float start) {
  EACH_THREAD(i, rows) {
    const float top = largest(x + i * n, n, start);
    normalise(x + i * n, y + i * n, n, top, sum_of_exps(x + i * n, n, top));
  }
}

KERNEL softmax_online(Input x, Output y, int rows, int n) {
  EACH_THREAD(i, rows) {
    float top = MINUS_INFINITY, sum = 0;
    for (int j = 0; j < n; ++j) {
      const float next = fmax(top, x[i * n + j]);
      sum = sum * exp(top - next) + exp(x[i * n + j] - next);
      top = next;
    }
    normalise(x + i * n, y + i * n, n, top, sum);
  }
}

KERNEL softmax_by_logarithm(Input x, Output y, int rows, int n) {
  EACH_THREAD(i, rows) {
    const float top = largest(x + i * n, n, MINUS_INFINITY);
    normalise(x + i * n, y + i * n, n, top + log(sum_of_exps(x + i * n, n, top)), 1);
  }
}

KERNEL softmax_unshifted(Input x, Output y, int rows, int n) {
  EACH_THREAD(i, rows) normalise(x + i * n, y + i * n, n, 0, sum_of_exps(x + i * n, n, 0));
}

KERNEL zeros(Output y, int size) { EACH_THREAD(i, size) y[i] = 0; }
