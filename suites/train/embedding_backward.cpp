// An embedding's gradient, in plain loops on all cores.
#include <algorithm>

// Each core has columns of its own, so that no two add to one element.
template <typename T>
void embedding_backward(const T* dy, const int* ids, float* dw, int d, long rows) {
  constexpr int kColumns = 64;
#pragma omp parallel for
  for (int first = 0; first < d; first += kColumns) {
    for (long i = 0; i < rows; ++i) {
      float* row = dw + static_cast<long>(ids[i]) * d;
      for (int j = first; j < std::min(first + kColumns, d); ++j) row[j] += static_cast<float>(dy[i * d + j]);
    }
  }
}
