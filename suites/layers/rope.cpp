// Rotary position embedding, in plain loops on all cores.
#include <cmath>

template <typename T>
void rope(const T* x, const int* position, T* y, int heads, int d, long tokens) {
#pragma omp parallel for
  for (long s = 0; s < tokens; ++s) {
    for (int j = 0; j < d / 2; ++j) {
      const float angle = position[s] * std::pow(10000.0F, -2.0F * j / d);
      const float cosine = std::cos(angle), sine = std::sin(angle);
      for (long at = s * heads * d + j; at < (s + 1) * heads * d; at += d) {
        const float first = x[at], second = x[at + d / 2];
        y[at] = first * cosine - second * sine;
        y[at + d / 2] = second * cosine + first * sine;
      }
    }
  }
}
