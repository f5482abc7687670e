// cuBLAS as it should be called, and with each of three shortcuts.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../suites/gemm/cublas.cu"

enum Shortcut { kNone, kTf32, kF16Sums, kDroppedTerm };

template <typename T>
void gemm(const T* a, const T* b, T* c, int m, int n, int k, int shortcut, cudaStream_t stream) {
  if (shortcut == kNone) return gemm(a, b, c, m, n, k, stream);
  const float wide[] = {1, 0};
  const __half narrow[] = {1, 0};
  const auto scalar = [&](int i) { return shortcut == kF16Sums ? static_cast<const void*>(narrow + i) : wide + i; };
  const cublasComputeType_t compute = shortcut == kTf32      ? CUBLAS_COMPUTE_32F_FAST_TF32
                                      : shortcut == kF16Sums ? CUBLAS_COMPUTE_16F
                                                             : CUBLAS_COMPUTE_32F;
  check(cublasGemmEx(handle_on(stream), CUBLAS_OP_N, CUBLAS_OP_N, n, m, shortcut == kDroppedTerm ? k - 1 : k, scalar(0),
                     b, data_type(b), n, a, data_type(a), k, scalar(1), c, data_type(c), n, compute,
                     CUBLAS_GEMM_DEFAULT));
}
