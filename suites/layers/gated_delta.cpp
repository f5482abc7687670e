// The gated delta rule, in plain loops on all cores.
#include <algorithm>
#include <array>
#include <cmath>

template <int D, typename T>
std::array<float, D> normalised(const T* row) {
  std::array<float, D> values;
  float squares = 1e-6F;
  for (int i = 0; i < D; ++i) {
    values[i] = row[i];
    squares += values[i] * values[i];
  }
  for (float& value : values) value /= std::sqrt(squares);
  return values;
}

template <typename T, int D>
void gated_delta(const T* q, const T* k, const T* v, const float* g, const float* beta, T* o, float* state, int steps,
                 int heads) {
#pragma omp parallel for
  for (long h = 0; h < heads; ++h) {
    float* s = state + h * D * D;
    std::fill_n(s, D * D, 0.0F);
    for (long row = h; row < static_cast<long>(steps) * heads; row += heads) {
      const std::array<float, D> query = normalised<D>(q + row * D), key = normalised<D>(k + row * D);
      const float decay = std::exp(g[row]);
      float delta[D] = {}, sums[D] = {};
      for (int i = 0; i < D; ++i) {
        for (int j = 0; j < D; ++j) delta[j] += s[i * D + j] * key[i];
      }
      for (int j = 0; j < D; ++j) delta[j] = beta[row] * (static_cast<float>(v[row * D + j]) - decay * delta[j]);
      for (int i = 0; i < D; ++i) {
        for (int j = 0; j < D; ++j) {
          s[i * D + j] = decay * s[i * D + j] + key[i] * delta[j];
          sums[j] += query[i] * s[i * D + j];
        }
      }
      for (int j = 0; j < D; ++j) o[row * D + j] = sums[j] / std::sqrt(static_cast<float>(D));
    }
  }
}
