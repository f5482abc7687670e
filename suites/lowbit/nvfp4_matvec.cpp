// NVFP4 weights times a vector, in plain loops on all cores.
constexpr float kFp4[16] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};

template <typename T>
void nvfp4_matvec(const unsigned char* w, const kgauge_f8e4m3* scales, const float* scale, const T* x, T* y, int k,
                  long m) {
#pragma omp parallel for
  for (long i = 0; i < m; ++i) {
    float sum = 0;
    for (int first = 0; first < k; first += 16) {
      float unscaled = 0;
      for (int l = first; l < first + 16; ++l)
        unscaled += kFp4[w[(i * k + l) / 2] >> l % 2 * 4 & 15] * static_cast<float>(x[l]);
      sum += unscaled * scales[(i * k + first) / 16];
    }
    y[i] = sum * *scale;
  }
}
