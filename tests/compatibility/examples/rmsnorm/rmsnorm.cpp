// RMS normalisation on the CPU. T is deduced from the tensors.
#include <cmath>

template <typename T>
void rmsnorm(const T* x, const T* w, T* y, int rows, int d) {
#pragma omp parallel for
  for (long i = 0; i < rows; ++i) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < d; ++j) sum += float(x[i * d + j]) * float(x[i * d + j]);
    const float scale = 1 / std::sqrt(sum / float(d) + 1e-6F);
    for (int j = 0; j < d; ++j) y[i * d + j] = T(float(x[i * d + j]) * float(w[j]) * scale);
  }
}
