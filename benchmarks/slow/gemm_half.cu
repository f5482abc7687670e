// The same product of 16-bit matrices.
#include <cuda_bf16.h>
#include <mma.h>

#include "gemm.cu"

// A warp computes 32 by 64 outputs.
template <typename T>
__device__ void on_tensor_cores(const T* a, const T* b, float* c, int n) {
  using namespace nvcuda::wmma;
  const int warp = threadIdx.x / 32, top = blockIdx.y * 128 + warp / 2 * 32, left = blockIdx.x * 128 + warp % 2 * 64;
  fragment<accumulator, 16, 16, 16, float> sums[8];
  for (auto& sum : sums) fill_fragment(sum, 0.0f);
  for (int k = 0; k < n; k += 16) {
    fragment<matrix_a, 16, 16, 16, T, row_major> as[2];
    fragment<matrix_b, 16, 16, 16, T, row_major> bs[4];
    for (int i = 0; i < 2; ++i) load_matrix_sync(as[i], a + (top + 16 * i) * n + k, n);
    for (int j = 0; j < 4; ++j) load_matrix_sync(bs[j], b + k * n + left + 16 * j, n);
    for (int i = 0; i < 8; ++i) mma_sync(sums[i], as[i / 4], bs[i % 4], sums[i]);
  }
  for (int i = 0; i < 8; ++i)
    store_matrix_sync(c + (top + i / 4 * 16) * n + left + i % 4 * 16, sums[i], n, mem_row_major);
}

template <typename T, bool kSlow>
__global__ void product(const T* a, const T* b, float* c, int n) {
  kSlow ? from_registers(a, b, c, n) : on_tensor_cores(a, b, c, n);
}
