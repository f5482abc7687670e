// Row sums by warp shuffles, with one warp for each row.

// The butterfly covers the warp when kWidest is 16.
template <typename Sum, int kWidest>
__global__ void sum_by_shuffles(const float* x, float* y, int n) {
  Sum sum = 0;
  for (int j = threadIdx.x; j < n; j += 32) sum += x[blockIdx.x * n + j];
  for (int step = kWidest; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, step);
  if (threadIdx.x == 0) y[blockIdx.x] = float(sum);
}
