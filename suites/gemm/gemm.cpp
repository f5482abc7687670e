// A matrix product on all cores. Each core takes a strip of columns, widens it to f32, and sums in registers.
#include <algorithm>
#include <vector>

#include "../common/floats.h"

constexpr int kRows = 4, kColumns = 32;

// c = a b + addend, for each problem of a batch. A transposed operand is stored the other way round. The addend may be
// null, and its rows may have a stride of 0.
template <typename T, bool kTransposedA = false, bool kTransposedB = false>
void product(const T* a, const T* b, const T* addend, T* c, int batch, int m, int n, int k, int addend_stride) {
  // Padded to whole groups of rows, so that the inner loop has no edge.
  std::vector<float> wide_a(static_cast<size_t>(m + kRows) * k);
#pragma omp parallel firstprivate(a, b, c)
  {
    std::vector<float> strip(static_cast<size_t>(k) * kColumns);
    for (int problem = 0; problem < batch; ++problem, a += long{m} * k, b += long{k} * n, c += long{m} * n) {
#pragma omp for
      for (long i = 0; i < m; ++i) {
        for (long d = 0; d < k; ++d) wide_a[i * k + d] = load(a, kTransposedA ? d * m + i : i * k + d);
      }
#pragma omp for
      for (long left = 0; left < n; left += kColumns) {
        const long width = std::min<long>(kColumns, n - left);
        for (long d = 0; d < k; ++d) {
          for (long j = 0; j < width; ++j)
            strip[d * kColumns + j] = load(b, kTransposedB ? (left + j) * k + d : d * n + left + j);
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
          for (long i = 0; i < kRows && top + i < m; ++i) {
            for (long j = 0; addend != nullptr && j < width; ++j)
              sums[i][j] += load(addend, (top + i) * addend_stride + left + j);
            for (long j = 0; j < width; ++j) store(c, (top + i) * n + left + j, sums[i][j]);
          }
        }
      }
    }
  }
}
