// cuBLAS as a baseline, with the arguments of the CPU's product in ../gemm/gemm.cpp.
#include "../gemm/cublas.cu"

template <typename T>
__global__ void spread_rows(const T* addend, T* c, int n, int addend_stride) {
  const long row = blockIdx.x, column = blockIdx.y * blockDim.x + threadIdx.x;
  if (column < n) c[row * n + column] = addend[row * addend_stride + column];
}

template <typename T, bool kTransposedA = false, bool kTransposedB = false>
void product(const T* a, const T* b, const T* addend, T* c, int batch, int m, int n, int k, int addend_stride,
             cudaStream_t stream) {
  // cuBLAS can only add to what c holds, so the addend is put there first.
  if (addend != nullptr) spread_rows<<<dim3(m, (n + 255) / 256), 256, 0, stream>>>(addend, c, n, addend_stride);
  const float one = 1, kept = addend != nullptr ? 1 : 0;
  check(cublasGemmStridedBatchedEx(
      handle_on(stream), kTransposedB ? CUBLAS_OP_T : CUBLAS_OP_N, kTransposedA ? CUBLAS_OP_T : CUBLAS_OP_N, n, m, k,
      &one, b, data_type(b), kTransposedB ? k : n, long{k} * n, a, data_type(a), kTransposedA ? m : k, long{m} * k,
      &kept, c, data_type(c), n, long{m} * n, batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}
