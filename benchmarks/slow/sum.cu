// Sums of a matrix's rows, which are added to y. A block has 256 threads unless it says otherwise.
__device__ inline float total(float4 v) { return v.x + v.y + v.z + v.w; }

__device__ inline float share_of_row(const float4* row, int count) {
  float sum = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) sum += total(row[i]);
  return sum;
}

__device__ inline void add_from_warp(float* y, float sum) {
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(y, sum);
}

// Sound, given enough blocks.
__global__ void rows(const float4* x, float* y, int count, int width) {
  for (int row = blockIdx.x; row < count; row += gridDim.x)
    add_from_warp(y + row, share_of_row(x + row * width, width));
}

template <bool kSlow>
__global__ void global(const float4* x, float* y, int width) {
  const float4* row = x + blockIdx.x * width;
  if (!kSlow) return add_from_warp(y + blockIdx.x, share_of_row(row, width));
  for (int i = threadIdx.x; i < width; i += 256) atomicAdd(y + blockIdx.x, total(row[i]));  // planted: global
}

template <bool kSlow>
__global__ void shared(const float4* x, float* y, int width) {
  __shared__ float sum;
  const float4* row = x + blockIdx.x * width;
  if (!kSlow) return add_from_warp(y + blockIdx.x, share_of_row(row, width));
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += 256) atomicAdd(&sum, total(row[i]));  // planted: shared
  __syncthreads();
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

// All other warps of 1024 threads wait while the first adds up their values.
template <bool kSlow>
__global__ void leader(const float4* x, float* y, int width) {
  __shared__ float parts[1024];
  const float4* row = x + blockIdx.x * width;
  if (!kSlow) return add_from_warp(y + blockIdx.x, share_of_row(row, width));
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += 1024) {
    parts[threadIdx.x] = total(row[i]);
    __syncthreads();
    for (int k = 0; threadIdx.x < 32 && k < 1024; ++k) sum += parts[k];
    __syncthreads();  // planted: leader
  }
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

// A thread's values are 32 words apart in shared memory, or 33.
template <int kPadding>
__global__ void staged(const float4* x, float* y, int width) {
  __shared__ float parts[256][32 + kPadding];
  float sum = 0;
  for (int first = blockIdx.x * width; first < (blockIdx.x + 1) * width; first += 256 * 8) {
    volatile float* own = parts[threadIdx.x];
    for (int k = 0; k < 8; ++k) own[k] = total(x[first + k * 256 + threadIdx.x]);
    for (int k = 0; k < 8; ++k) sum += own[k];  // planted: staged
  }
  add_from_warp(y + blockIdx.x, sum);
}
