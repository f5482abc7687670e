// Matrix products on tensor cores. One warp makes a 16 by 16 tile of c; every size is a multiple of 16.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

// `Operand` is what the tensor cores multiply, and `Sum` what they add in.
template <typename T, typename Operand, typename Sum>
__global__ void gemm_wmma(const T* a, const T* b, T* c, int n, int k) {
  constexpr bool kTf32 = sizeof(T) == 4;
  constexpr int kDepth = kTf32 ? 8 : 16;
  const int top = blockIdx.y * 16, left = blockIdx.x * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, kDepth, Operand, wmma::row_major> a_part;
  wmma::fragment<wmma::matrix_b, 16, 16, kDepth, Operand, wmma::row_major> b_part;
  wmma::fragment<wmma::accumulator, 16, 16, kDepth, Sum> sums;
  wmma::fill_fragment(sums, Sum(0.0f));
  for (int t = 0; t < k; t += kDepth) {
    wmma::load_matrix_sync(a_part, a + top * k + t, k);
    wmma::load_matrix_sync(b_part, b + t * n + left, n);
    if constexpr (kTf32) {
      for (float& value : a_part.x) value = wmma::__float_to_tf32(value);
      for (float& value : b_part.x) value = wmma::__float_to_tf32(value);
    }
    wmma::mma_sync(sums, a_part, b_part, sums);
  }
  __shared__ __align__(32) Sum tile[16 * 16];
  wmma::store_matrix_sync(tile, sums, 16, wmma::mem_row_major);
  __syncwarp();
  for (int e = threadIdx.x; e < 16 * 16; e += 32) c[(top + e / 16) * n + left + e % 16] = T(float(tile[e]));
}
