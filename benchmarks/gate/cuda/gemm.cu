// The built-in suite's cuBLAS launcher and the spin kernel, which gate.py puts beside this file.
#include "cublas.cu"
#include "spin.cu"

template <typename T>
void gemm_then_idle(const T* a, const T* b, T* c, int n, int idle_ns, cudaStream_t stream) {
  gemm(a, b, c, n, n, n, stream);
  spin<<<1, 1, 0, stream>>>(idle_ns);
}
