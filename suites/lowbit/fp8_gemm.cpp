// A block-scaled fp8 matrix product, in plain loops on all cores.
#include <algorithm>
#include <vector>

template <typename T>
void fp8_gemm(const kgauge_f8e4m3* a, const kgauge_f8e4m3* b, const float* a_scale, const float* b_scale, T* c, int m,
              int n, int k) {
  constexpr int kScaled = 128;
  const int scales = (k + kScaled - 1) / kScaled;
  const std::vector<float> left(a, a + static_cast<long>(m) * k), right(b, b + static_cast<long>(n) * k);
#pragma omp parallel for
  for (long at = 0; at < static_cast<long>(m) * n; ++at) {
    const long i = at / n, j = at % n;
    float sum = 0;
    for (int part = 0; part < scales; ++part) {
      const int end = std::min((part + 1) * kScaled, k);
      float unscaled = 0;
#pragma omp simd reduction(+ : unscaled)
      for (int l = part * kScaled; l < end; ++l) unscaled += left[i * k + l] * right[j * k + l];
      sum += unscaled * a_scale[i * scales + part] * b_scale[j / kScaled * scales + part];
    }
    c[at] = sum;
  }
}
