// A block-scaled fp8 matrix product, in tiles of 16 x 16 in shared memory, without tensor cores.
#include <cuda_fp8.h>

template <typename T>
__global__ void fp8_gemm(const __nv_fp8_e4m3* a, const __nv_fp8_e4m3* b, const float* a_scale, const float* b_scale,
                         T* c, int m, int n, int k) {
  constexpr int kTile = 16, kScaled = 128;
  __shared__ float left[kTile][kScaled + 1], right[kTile][kScaled + 1];
  const long i = blockIdx.y * kTile + threadIdx.y, j = blockIdx.x * kTile + threadIdx.x;
  const long loaded = blockIdx.x * kTile + threadIdx.y;
  const int scales = (k + kScaled - 1) / kScaled;
  float sum = 0;
  for (int part = 0; part < scales; ++part) {
    for (int l = threadIdx.x; l < kScaled; l += kTile) {
      const int at = part * kScaled + l;
      left[threadIdx.y][l] = i < m && at < k ? static_cast<float>(a[i * k + at]) : 0;
      right[threadIdx.y][l] = loaded < n && at < k ? static_cast<float>(b[loaded * k + at]) : 0;
    }
    __syncthreads();
    float unscaled = 0;
    for (int l = 0; l < kScaled; ++l) unscaled += left[threadIdx.y][l] * right[threadIdx.x][l];
    if (i < m && j < n) sum += unscaled * a_scale[i * scales + part] * b_scale[j / kScaled * scales + part];
    __syncthreads();
  }
  if (i < m && j < n) c[i * n + j] = sum;
}
