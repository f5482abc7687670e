// A causal depthwise convolution, in plain loops on all cores.
#include <cmath>

template <typename T, int W>
void causal_conv1d(const T* x, const T* w, const T* bias, T* y, int channels, int steps, long batch) {
#pragma omp parallel for
  for (long row = 0; row < batch * channels; ++row) {
    const long d = row % channels;
    for (int t = 0; t < steps; ++t) {
      float z = bias[d];
      for (int back = 0; back < W && back <= t; ++back)
        z += static_cast<float>(w[d * W + W - 1 - back]) * static_cast<float>(x[row * steps + t - back]);
      y[row * steps + t] = z / (1 + std::exp(-z));
    }
  }
}
