// RMS norm, with the rows shared among all cores.
#include "row.h"

template <typename T>
void rmsnorm(const T* x, const T* w, T* y, long rows, int d) {
#pragma omp parallel for
  for (long i = 0; i < rows; ++i) {
    const T* row = x + i * d;
    const float scale = 1 / std::sqrt(sum_of(d, [=](int j) { return load(row, j) * load(row, j); }) / d + 1e-6F);
    write_row(y + i * d, d, [=](int j) { return load(row, j) * scale * load(w, j); });
  }
}
