// A matrix product in 128 by 128 tiles through shared memory. Each of 256 threads keeps 8 by 8 sums in f32.

constexpr int kTile = 128, kDepth = 16, kThreads = 256, kEach = 8;

// A thread's rows and columns are two runs of four, so that it reads shared memory 16 bytes at a time without
// conflicts.
__device__ inline int spread(int thread, int i) { return i / 4 * 64 + thread * 4 + i % 4; }

template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    gemm(const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ c, int m, int n, int k) {
  __shared__ __align__(16) float a_tile[kDepth][kTile + 4], b_tile[kDepth][kTile];
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float sums[kEach][kEach] = {};
  for (int first = 0; first < k; first += kDepth) {
#pragma unroll
    for (int t = threadIdx.x; t < kTile * kDepth; t += kThreads) {
      const int row = top + t / kDepth, a_k = first + t % kDepth, b_k = first + t / kTile, column = left + t % kTile;
      a_tile[t % kDepth][t / kDepth] = row < m && a_k < k ? float(a[long(row) * k + a_k]) : 0;
      b_tile[t / kTile][t % kTile] = b_k < k && column < n ? float(b[long(b_k) * n + column]) : 0;
    }
    __syncthreads();
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
      for (int i = 0; i < kEach; ++i) {
        for (int j = 0; j < kEach; ++j) sums[i][j] += a_tile[d][spread(y, i)] * b_tile[d][spread(x, j)];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const int row = top + spread(y, i), column = left + spread(x, j);
      if (row < m && column < n) c[long(row) * n + column] = T(sums[i][j]);
    }
  }
}
