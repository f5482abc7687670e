// A matrix product on all cores. Each core takes a strip of columns, widens it to f32, and sums in registers.
#include <algorithm>
#include <vector>

constexpr int kRows = 4, kColumns = 32;

template <typename T>
void gemm(const T* a, const T* b, T* c, int m, int n, int k) {
  // Padded to whole groups of rows, so that the inner loop has no edge.
  std::vector<float> wide_a(static_cast<size_t>(m + kRows) * k);
#pragma omp parallel
  {
#pragma omp for
    for (long i = 0; i < static_cast<long>(m) * k; ++i) wide_a[i] = static_cast<float>(a[i]);
    std::vector<float> strip(static_cast<size_t>(k) * kColumns);
#pragma omp for
    for (int left = 0; left < n; left += kColumns) {
      const int width = std::min(kColumns, n - left);
      for (long d = 0; d < k; ++d) {
        for (int j = 0; j < width; ++j) strip[d * kColumns + j] = static_cast<float>(b[d * n + left + j]);
      }
      for (long top = 0; top < m; top += kRows) {
        float sums[kRows][kColumns] = {};
        for (long d = 0; d < k; ++d) {
#pragma GCC unroll 4
          for (int i = 0; i < kRows; ++i) {
#pragma omp simd
            for (int j = 0; j < kColumns; ++j) sums[i][j] += wide_a[(top + i) * k + d] * strip[d * kColumns + j];
          }
        }
        for (int i = 0; i < kRows && top + i < m; ++i) {
          for (int j = 0; j < width; ++j) c[(top + i) * n + left + j] = static_cast<T>(sums[i][j]);
        }
      }
    }
  }
}
