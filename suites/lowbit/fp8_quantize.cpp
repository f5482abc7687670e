// An fp8 quantiser, in plain loops on all cores.
#include <algorithm>
#include <cmath>

template <typename T>
void fp8_quantize(const T* x, kgauge_f8e4m3* q, float* scale, long groups) {
#pragma omp parallel for
  for (long g = 0; g < groups; ++g) {
    float largest = 1e-10F;
    for (long j = g * 128; j < (g + 1) * 128; ++j) largest = std::max(largest, std::abs(static_cast<float>(x[j])));
    scale[g] = largest / 448;
    for (long j = g * 128; j < (g + 1) * 128; ++j) q[j] = static_cast<float>(x[j]) / scale[g];
  }
}
