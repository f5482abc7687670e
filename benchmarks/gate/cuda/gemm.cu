// The built-in suite's cuBLAS launcher, which gate.py puts beside this file.
#include "cublas.cu"

__global__ void nothing() {}

template <typename T>
void gemm_then_idle(const T* a, const T* b, T* c, int n, bool idle, cudaStream_t stream) {
  gemm(a, b, c, n, n, n, stream);
  if (idle) nothing<<<1, 1, 0, stream>>>();
}
