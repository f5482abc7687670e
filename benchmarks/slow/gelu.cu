// GELU by tanh. Constants that are doubles make all of the arithmetic f64.
#include "real.cuh"

template <typename Constant>
__device__ inline float gelu_of(float x) {
  return Constant(0.5) * x *
         (1 + tanh(Constant(0.7978845608) * (x + Constant(0.044715) * x * x * x)));  // planted: constants
}

template <typename Constant>
__global__ void gelu(const float4* x, float4* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = x[i];
  y[i] = {gelu_of<Constant>(v.x), gelu_of<Constant>(v.y), gelu_of<Constant>(v.z), gelu_of<Constant>(v.w)};
}
