// A step of AdamW, with one thread for each parameter.
template <typename T>
__global__ void adamw(float* p, const T* g, float* m, float* v, float first_bias, float second_bias, long n) {
  const long i = static_cast<long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float gradient = g[i];
  m[i] = 0.9f * m[i] + 0.1f * gradient;
  v[i] = 0.999f * v[i] + 0.001f * gradient * gradient;
  p[i] -= 0.001f * (0.01f * p[i] + m[i] / first_bias / (sqrtf(v[i] / second_bias) + 1e-8f));
}
