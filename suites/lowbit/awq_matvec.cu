// A vector times AWQ weights, with one block for the eight columns of a word.
#include "../common/reduce.cuh"

template <typename T>
__global__ void awq_matvec(const T* x, const unsigned* w, const unsigned* zeros, const T* scales, T* y, int k, int n) {
  float sums[8] = {};
  for (long row = threadIdx.x; row < k; row += blockDim.x) {
    const unsigned codes = w[row * (n / 8) + blockIdx.x], zero = zeros[row / 128 * (n / 8) + blockIdx.x];
    for (int j = 0; j < 8; ++j) {
      const int shift = j % 2 * 16 + j / 2 * 4;
      const int level = static_cast<int>(codes >> shift & 15) - static_cast<int>(zero >> shift & 15);
      sums[j] += static_cast<float>(x[row]) * level * static_cast<float>(scales[row / 128 * n + blockIdx.x * 8 + j]);
    }
  }
  for (int j = 0; j < 8; ++j) {
    const float sum = block_reduce(sums[j], Add());
    if (threadIdx.x == 0) y[blockIdx.x * 8 + j] = sum;
  }
}
