// References for the operations that a formula cannot state, or states only at a cost.

void prefix_sums(const double* x, double* y, long rows, long n) {
  for (long e = 0; e < rows * n; ++e) y[e] = x[e] + (e % n == 0 ? 0 : y[e - 1]);
}

void sorted(const double* x, double* y, long n) {
  for (long i = 0; i < n; ++i) {
    long place = i;
    for (; place > 0 && y[place - 1] > x[i]; --place) y[place] = y[place - 1];
    y[place] = x[i];
  }
}
