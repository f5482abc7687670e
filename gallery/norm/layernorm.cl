// Layer normalisation, with three ways to find the variance.
#include "../dialect.h"

FUNCTION void write_row(Input x, Input w, Input b, Output y, int d, float mean, float variance) {
  const float scale = 1 / sqrt(variance + 1e-5f);
  for (int j = 0; j < d; ++j) y[j] = (x[j] - mean) * scale * w[j] + b[j];
}

// The squared deviations are divided by `count`.
KERNEL layernorm_two_pass(Input x, Input w, Input b, Output y, int rows, int d, int count) {
  EACH_THREAD(i, rows) {
    float sum = 0, squares = 0;
    for (int j = 0; j < d; ++j) sum += x[i * d + j];
    const float mean = sum / d;
    for (int j = 0; j < d; ++j) squares += (x[i * d + j] - mean) * (x[i * d + j] - mean);
    write_row(x + i * d, w, b, y + i * d, d, mean, squares / count);
  }
}

KERNEL layernorm_welford(Input x, Input w, Input b, Output y, int rows, int d) {
  EACH_THREAD(i, rows) {
    float mean = 0, squares = 0;
    for (int j = 0; j < d; ++j) {
      const float step = x[i * d + j] - mean;
      mean += step / (j + 1);
      squares += step * (x[i * d + j] - mean);
    }
    write_row(x + i * d, w, b, y + i * d, d, mean, squares / d);
  }
}

KERNEL layernorm_by_moments(Input x, Input w, Input b, Output y, int rows, int d) {
  EACH_THREAD(i, rows) {
    float first = 0, second = 0;
    for (int e = i * d; e < (i + 1) * d; ++e) {
      first += x[e];
      second += x[e] * x[e];
    }
    write_row(x + i * d, w, b, y + i * d, d, first / d, fmax(second / d - first / d * (first / d), 0.0f));
  }
}
