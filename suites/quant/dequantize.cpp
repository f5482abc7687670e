// Dequantisation on all cores, 16 values at a time.
#include "../common/floats.h"
#include "formats.h"

constexpr int kRun = 16;

template <typename T>
void dequantize(const unsigned char* w, T* y, long count) {
#pragma omp parallel for
  for (long block = 0; block < count / kBlockValues; ++block) {
    float values[kBlockValues];
#pragma GCC unroll 2
    for (int first = 0; first < kBlockValues; first += kRun) {
#pragma omp simd
      for (int j = 0; j < kRun; ++j) values[first + j] = decode(w + block * kBlockBytes, first, j);
    }
    for (int i = 0; i < kBlockValues; ++i) store(y, block * kBlockValues + i, values[i]);
  }
}
