// Kernels that can be given more to do without changing their answers.
#include <algorithm>

void stream(const float* x, float* y, float* spare, int count, int extra) {
  for (int i = 0; i < count; ++i) y[i] = std::max(x[i], 0.0F);
  for (int i = 0; i < extra; ++i) spare[extra + i] = std::max(spare[i], 0.0F);
}

// Multiplies by one and adds zero, which the compiler cannot know.
void chain(const float* x, float* y, int n, int steps, float one, float zero) {
  for (int i = 0; i < n; ++i) {
    float v = x[i];
    for (int step = 0; step < steps; ++step) v = v * one + zero;
    y[i] = v;
  }
}

// Rows beyond `n` are the first ones again.
void matmul(const float* a, const float* b, float* c, int n, int rows) {
  for (long row = 0; row < rows; ++row) {
    const long i = row % n;
    std::fill_n(c + i * n, n, 0.0F);
    for (long k = 0; k < n; ++k) {
      for (long j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
  }
}
