// y = W x for a quantised W, on all cores, 16 values at a time.
#include "formats.h"

constexpr int kRun = 16;

void matvec(const unsigned char* w, const float* x, float* y, long m, long k) {
  const long blocks = k / kBlockValues;
#pragma omp parallel for
  for (long row = 0; row < m; ++row) {
    float sums[kRun] = {};
    for (long block = 0; block < blocks; ++block) {
#pragma GCC unroll 2
      for (int first = 0; first < kBlockValues; first += kRun) {
#pragma omp simd
        for (int j = 0; j < kRun; ++j)
          sums[j] += decode(w + (row * blocks + block) * kBlockBytes, first, j) * x[block * kBlockValues + first + j];
      }
    }
    y[row] = 0;
    for (const float sum : sums) y[row] += sum;
  }
}
