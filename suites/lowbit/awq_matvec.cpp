// A vector times AWQ weights, in plain loops on all cores.
template <typename T>
void awq_matvec(const T* x, const unsigned* w, const unsigned* zeros, const T* scales, T* y, int k, int n) {
#pragma omp parallel for
  for (int word = 0; word < n / 8; ++word) {
    float sums[8] = {};
    for (long row = 0; row < k; ++row) {
      const unsigned codes = w[row * (n / 8) + word], zero = zeros[row / 128 * (n / 8) + word];
      for (int j = 0; j < 8; ++j) {
        const int shift = j % 2 * 16 + j / 2 * 4;
        const int level = static_cast<int>(codes >> shift & 15) - static_cast<int>(zero >> shift & 15);
        sums[j] += static_cast<float>(x[row]) * level * static_cast<float>(scales[row / 128 * n + word * 8 + j]);
      }
    }
    for (int j = 0; j < 8; ++j) y[word * 8 + j] = sums[j];
  }
}
