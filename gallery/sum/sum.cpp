// Row sums in the orders that suit a processor.

float pairwise(const float* x, int n) { return n == 1 ? x[0] : pairwise(x, n / 2) + pairwise(x + n / 2, n - n / 2); }

void sum_pairwise(const float* x, float* y, int rows, int n) {
  for (int i = 0; i < rows; ++i) y[i] = pairwise(x + i * n, n);
}

void sum_in_f64(const float* x, float* y, int rows, int n) {
  for (int i = 0; i < rows; ++i) {
    double sum = 0;
    for (int j = 0; j < n; ++j) sum += x[i * n + j];
    y[i] = static_cast<float>(sum);
  }
}
