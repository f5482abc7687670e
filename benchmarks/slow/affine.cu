// y = 2x + 1 over a matrix, whose sides are multiples of 1024.
__device__ inline float4 affine(float4 v) { return {2 * v.x + 1, 2 * v.y + 1, 2 * v.z + 1, 2 * v.w + 1}; }

// Sound in itself. The spec launches it badly.
__global__ void stream(const float4* x, float4* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = affine(x[i]);
}

template <bool kSlow>
__global__ void columns(const float* x, float* y, int rows, int cols) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = kSlow ? t % rows * cols + t / rows : t;
  y[i] = 2 * x[i] + 1;  // planted: columns
}

template <bool kSlow>
__global__ void chunks(const float* x, float* y) {
  const int first = blockIdx.x * blockDim.x * 16;
  for (int k = 0; k < 16; ++k) {
    const int i = first + (kSlow ? threadIdx.x * 16 + k : k * blockDim.x + threadIdx.x);
    y[i] = 2 * x[i] + 1;  // planted: chunks
  }
}

template <bool kSlow>
__global__ void passes(const float4* x, float4* y, int n) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += stride) y[i] = kSlow ? x[i] : affine(x[i]);
  for (int i = first; kSlow && i < n; i += stride) y[i] = affine(y[i]);  // planted: passes
}
