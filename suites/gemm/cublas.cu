// cuBLAS as a baseline, through an ordinary host function.
#include <cublas_v2.h>

#include <stdexcept>

inline cudaDataType data_type(const float*) { return CUDA_R_32F; }
inline cudaDataType data_type(const __half*) { return CUDA_R_16F; }
inline cudaDataType data_type(const __nv_bfloat16*) { return CUDA_R_16BF; }

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

inline cublasHandle_t handle_on(cudaStream_t stream) {
  static const cublasHandle_t handle = [&] {
    cublasHandle_t created;
    check(cublasCreate(&created));
    check(cublasSetStream(created, stream));
    // By default cuBLAS may add up the parts of a split sum in the output's 16 bits.
    check(cublasSetMathMode(created, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    return created;
  }();
  return handle;
}

template <typename T>
void gemm(const T* a, const T* b, T* c, int m, int n, int k, cudaStream_t stream) {
  const float one = 1, zero = 0;
  // cuBLAS is column-major, so it is asked for the transposed product: c' = b' a'.
  check(cublasGemmEx(handle_on(stream), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, data_type(b), n, a, data_type(a), k,
                     &zero, c, data_type(c), n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}
