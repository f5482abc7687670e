// y = x W. Each core sums a band of W's rows, four at a time, so that it reads memory in long runs.
#include <vector>

#include "../common/floats.h"

template <typename T>
void matvec(const T* x, const T* w, T* y, long k, long n, int bands) {
  std::vector<float> parts(bands * n);
#pragma omp parallel for
  for (int band = 0; band < bands; ++band) {
    float* sums = &parts[band * n];
    const long end = k * (band + 1) / bands;
    long row = k * band / bands;
    for (; row + 4 <= end; row += 4) {
      const T* four = w + row * n;
      const float x0 = load(x, row), x1 = load(x, row + 1), x2 = load(x, row + 2), x3 = load(x, row + 3);
#pragma omp simd
      for (long j = 0; j < n; ++j)
        sums[j] +=
            x0 * load(four, j) + x1 * load(four, n + j) + x2 * load(four, 2 * n + j) + x3 * load(four, 3 * n + j);
    }
    for (; row < end; ++row) {
      for (long j = 0; j < n; ++j) sums[j] += load(x, row) * load(w, row * n + j);
    }
  }
  for (int band = 1; band < bands; ++band) {
    for (long j = 0; j < n; ++j) parts[j] += parts[band * n + j];
  }
  for (long j = 0; j < n; ++j) store(y, j, parts[j]);
}
