// Each point's distance from all centres, summed. It is bound by arithmetic.
#include "real.cuh"

template <typename Sum>
__device__ inline float distance(float x, const float4* centres, int first, int end, int step) {
  Sum a = 0, b = 0;
  for (int k = first; k != end; k += step) {
    const float4 c = centres[k];
    a += Sum{fabsf(x - c.x)} + fabsf(x - c.y);  // planted: accumulator
    b += Sum{fabsf(x - c.z)} + fabsf(x - c.w);
  }
  return a + b;
}

// Sound, given a grid that fills its last wave.
template <typename Sum>
__global__ void points(const float* x, const float4* centres, float* y, int n, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = distance<Sum>(x[i], centres, 0, count, 1);
}

// The first block takes `extra` points beside its share.
__global__ void uneven(const float* x, const float4* centres, float* y, int n, int count, int extra) {
  for (int i = threadIdx.x; blockIdx.x == 0 && i < extra; i += blockDim.x)
    y[i] = distance<float>(x[i], centres, 0, count, 1);
  for (int i = extra + blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = distance<float>(x[i], centres, 0, count, 1);
}

// Threads take one of two ways, in groups of this many.
template <int kGroup>
__global__ void ways(const float* x, const float4* centres, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = i / kGroup % 2 == 0 ? distance<float>(x[i], centres, 0, count, 1)
                             : distance<float>(x[i], centres, count - 1, -1, -1);
}

// One thread in kEvery does the work of them all.
template <int kEvery>
__global__ void idle(const float* x, const float4* centres, float* y, int count) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  if (first % kEvery != 0) return;
  for (int i = first; i < first + kEvery; ++i) y[i] = distance<float>(x[i], centres, 0, count, 1);
}

// The block stages so many centres at a time.
template <int kStaged>
__global__ void steps(const float* x, const float4* centres, float* y, int count) {
  __shared__ float4 staged[kStaged];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int first = 0; first < count; first += kStaged) {
    if (threadIdx.x < kStaged) staged[threadIdx.x] = centres[first + threadIdx.x];
    __syncthreads();  // planted: steps
    sum += distance<float>(x[i], staged, 0, kStaged, 1);
    __syncthreads();
  }
  y[i] = sum;
}

// Each address waits for the load before it, which goes past L1. No centre is infinite.
template <bool kSlow>
__global__ void chase(const float* x, const float4* centres, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = kSlow ? 0 : distance<float>(x[i], centres, 0, count, 1);
  for (int k = 0; kSlow && k < count;) {
    const float4 c = __ldcg(centres + k);  // planted: chase
    sum += distance<float>(x[i], &c, 0, 1, 1);
    k += isinf(c.x) ? 2 : 1;
  }
  y[i] = sum;
}
