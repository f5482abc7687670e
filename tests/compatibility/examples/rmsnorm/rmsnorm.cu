// RMS normalisation, with one block for each row.

template <typename T, int kBlock>
__global__ void rmsnorm(const T* x, const T* w, T* y, int d) {
  __shared__ float warp_sums[kBlock / 32];
  x += static_cast<long>(blockIdx.x) * d;
  y += static_cast<long>(blockIdx.x) * d;

  float sum = 0;
  for (int j = threadIdx.x; j < d; j += kBlock) sum += float(x[j]) * float(x[j]);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, step);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();

  sum = 0;
  for (const float part : warp_sums) sum += part;
  const float scale = rsqrtf(sum / d + 1e-6f);
  for (int j = threadIdx.x; j < d; j += kBlock) y[j] = T(float(x[j]) * float(w[j]) * scale);
}
