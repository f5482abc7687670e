// Kernels that can be given more to do without changing their answers.

// The threads beyond `count` do the same work on spare memory.
__global__ void stream(const float4* x, float4* y, float4* spare, int count, int extra) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count + extra) return;
  const float4 v = i < count ? x[i] : spare[i - count];
  (i < count ? y[i] : spare[i - count + extra]) = {fmaxf(v.x, 0), fmaxf(v.y, 0), fmaxf(v.z, 0), fmaxf(v.w, 0)};
}

// Multiplies by one and adds zero, which the compiler cannot know.
__global__ void chain(const float* x, float* y, int steps, float one, float zero) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    for (int j = 0; j < 4; ++j) v = fmaf(v, one, zero);
  }
  y[i] = v;
}
