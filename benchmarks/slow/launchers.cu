// Host code around a sound kernel.
#include <chrono>

#include "affine.cu"

void slices(const float* x, float* y, int n, int count, cudaStream_t queue) {
  const int each = n / 4 / count;
  for (int i = 0; i < count; ++i) {
    stream<<<each / 128, 128, 0, queue>>>(reinterpret_cast<const float4*>(x) + i * each,
                                          reinterpret_cast<float4*>(y) + i * each, each);
  }
}

// The wait stands for a framework's dispatch, or a plan that is made anew.
void dispatch(const float* x, float* y, int n, int wait_us, cudaStream_t queue) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(wait_us);
  while (std::chrono::steady_clock::now() < end) continue;
  slices(x, y, n, 1, queue);
}
