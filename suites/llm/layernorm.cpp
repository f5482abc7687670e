// Layer norm, with the rows shared among all cores.
#include "row.h"

template <typename T>
void layernorm(const T* x, const T* w, const T* b, T* y, long rows, int d) {
#pragma omp parallel for
  for (long i = 0; i < rows; ++i) {
    const T* row = x + i * d;
    const float mean = sum_of(d, [=](int j) { return load(row, j); }) / d;
    const auto deviation = [=](int j) { return load(row, j) - mean; };
    const float scale = 1 / std::sqrt(sum_of(d, [=](int j) { return deviation(j) * deviation(j); }) / d + 1e-5F);
    write_row(y + i * d, d, [=](int j) { return deviation(j) * scale * load(w, j) + load(b, j); });
  }
}
