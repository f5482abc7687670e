// A running sum, in plain loops on all cores.
template <typename T>
void scan(const T* x, T* y, long n, long rows) {
#pragma omp parallel for
  for (long r = 0; r < rows; ++r) {
    T sum = 0;
    for (long i = r * n; i < (r + 1) * n; ++i) y[i] = sum += x[i];
  }
}
