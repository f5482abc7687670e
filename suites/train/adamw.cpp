// A step of AdamW, in plain loops on all cores.
#include <cmath>

template <typename T>
void adamw(float* p, const T* g, float* m, float* v, float first_bias, float second_bias, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; ++i) {
    const float gradient = g[i];
    m[i] = 0.9F * m[i] + 0.1F * gradient;
    v[i] = 0.999F * v[i] + 0.001F * gradient * gradient;
    p[i] -= 0.001F * (0.01F * p[i] + m[i] / first_bias / (std::sqrt(v[i] / second_bias) + 1e-8F));
  }
}
