// Launches the slow transposes once each, for Nsight Compute to count. See explain.py.
#include "slow/transpose.cu"

int main(int count, char** words) {
  constexpr int kSide = 4096;
  float *x = nullptr, *y = nullptr;
  cudaMalloc(&x, sizeof(float) * kSide * kSide);
  cudaMalloc(&y, sizeof(float) * kSide * kSide);
  const dim3 grid(kSide / 32, kSide / 32), block(32, 8);
  const char which = count > 1 ? words[1][0] : 't';
  (which == 'l' ? walk<true, false> : which == 's' ? walk<false, true> : tiled<0>)<<<grid, block>>>(x, y, kSide);
  return cudaDeviceSynchronize();
}
