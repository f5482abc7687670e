// A causal depthwise convolution, with one block for each channel of each sequence.
template <typename T, int W>
__global__ void causal_conv1d(const T* x, const T* w, const T* bias, T* y, int channels, int steps) {
  const long start = static_cast<long>(blockIdx.x) * steps;
  const int d = blockIdx.x % channels;
  for (int t = threadIdx.x; t < steps; t += blockDim.x) {
    float z = bias[d];
    for (int back = 0; back < W && back <= t; ++back)
      z += static_cast<float>(w[d * W + W - 1 - back]) * static_cast<float>(x[start + t - back]);
    y[start + t] = z / (1 + expf(-z));
  }
}
