// Softmax, with the rows shared among all cores.
#include "row.h"

template <typename T>
void softmax(const T* x, T* y, long rows, int d) {
#pragma omp parallel for
  for (long i = 0; i < rows; ++i) {
    const T* row = x + i * d;
    float peak = -INFINITY;
#pragma omp simd reduction(max : peak)
    for (int j = 0; j < d; ++j) peak = load(row, j) > peak ? load(row, j) : peak;
    const auto power = [=](int j) { return exponential(load(row, j) - peak); };
    const float scale = 1 / sum_of(d, power);
    write_row(y + i * d, d, [=](int j) { return power(j) * scale; });
  }
}
