// Products of square matrices, whose side is a multiple of 128. Every kernel has blocks of 256 threads.

__device__ void from_global(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.y * 16 + threadIdx.x / 16, j = blockIdx.x * 16 + threadIdx.x % 16;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];  // planted: naive
  c[i * n + j] = sum;
}

__device__ void from_shared(const float* a, const float* b, float* c, int n) {
  __shared__ float as[16][16], bs[16][16];
  const int row = threadIdx.x / 16, col = threadIdx.x % 16, i = blockIdx.y * 16 + row, j = blockIdx.x * 16 + col;
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    as[row][col] = a[i * n + first + col];
    bs[row][col] = b[(first + row) * n + j];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += as[row][k] * bs[k][col];  // planted: single
    __syncthreads();
  }
  c[i * n + j] = sum;
}

template <typename T>
struct alignas(4 * sizeof(T)) Four {
  T values[4];
};

// A thread's 8 rows or columns are two runs of 4, so that a warp's loads from shared memory do not conflict.
__device__ inline int place(int thread, int index) { return index / 4 * 64 + thread * 4 + index % 4; }

// A block computes 128 by 128 outputs, and a thread 8 by 8.
template <typename T, int kUnroll = 8>
__device__ void from_registers(const T* a, const T* b, float* c, int n) {
  __shared__ __align__(16) float as[8][132], bs[8][128];
  const int t = threadIdx.x, top = blockIdx.y * 128, left = blockIdx.x * 128;
  float sums[8][8] = {};
  for (int first = 0; first < n; first += 8) {
    const Four<T> of_a = *reinterpret_cast<const Four<T>*>(a + (top + t / 2) * n + first + t % 2 * 4);
    const Four<T> of_b = *reinterpret_cast<const Four<T>*>(b + (first + t / 32) * n + left + t % 32 * 4);
    for (int i = 0; i < 4; ++i) {
      as[t % 2 * 4 + i][t / 2] = of_a.values[i];
      bs[t / 32][t % 32 * 4 + i] = of_b.values[i];
    }
    __syncthreads();
    for (int k = 0; k < 8; ++k) {
#pragma unroll kUnroll
      for (int i = 0; i < 8; ++i) {
        for (int j = 0; j < 8; ++j)
          sums[i][j] += as[k][place(t / 16, i)] * bs[k][place(t % 16, j)];  // planted: cap array f16 bf16
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; j += 4) {
      *reinterpret_cast<float4*>(c + (top + place(t / 16, i)) * n + left + place(t % 16, j)) = {
          sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]};
    }
  }
}

template <bool kSlow>
__global__ void naive(const float* a, const float* b, float* c, int n) {
  kSlow ? from_global(a, b, c, n) : from_registers(a, b, c, n);
}

template <bool kSlow>
__global__ void single(const float* a, const float* b, float* c, int n) {
  kSlow ? from_shared(a, b, c, n) : from_registers(a, b, c, n);
}

template <int kBlocks, int kUnroll>
__global__ void __launch_bounds__(256, kBlocks) bounded(const float* a, const float* b, float* c, int n) {
  from_registers<float, kUnroll>(a, b, c, n);
}
