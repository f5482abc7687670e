// The gated delta rule, with one block for each head, and a column of the state in each thread's registers.
#include "../common/reduce.cuh"

template <typename T, int D>
__global__ void gated_delta(const T* q, const T* k, const T* v, const float* g, const float* beta, T* o, float* state,
                            int steps, int heads) {
  static_assert(D % 32 == 0, "the block is made of whole warps");
  __shared__ float query[D], key[D];
  const int j = threadIdx.x;
  float column[D] = {};
  for (long row = blockIdx.x; row < static_cast<long>(steps) * heads; row += heads) {
    const float own_query = q[row * D + j], own_key = k[row * D + j];
    // The barriers in these also keep the last step's readers ahead of this one's writers.
    const float query_squares = block_reduce(own_query * own_query, Add());
    const float key_squares = block_reduce(own_key * own_key, Add());
    query[j] = own_query * rsqrtf(query_squares + 1e-6f) / sqrtf(D);
    key[j] = own_key * rsqrtf(key_squares + 1e-6f);
    __syncthreads();
    const float decay = expf(g[row]);
    float recalled = 0, sum = 0;
#pragma unroll
    for (int i = 0; i < D; ++i) recalled += column[i] * key[i];
    const float delta = beta[row] * (static_cast<float>(v[row * D + j]) - decay * recalled);
#pragma unroll
    for (int i = 0; i < D; ++i) {
      column[i] = decay * column[i] + key[i] * delta;
      sum += query[i] * column[i];
    }
    o[row * D + j] = sum;
  }
#pragma unroll
  for (int i = 0; i < D; ++i) state[(static_cast<long>(blockIdx.x) * D + i) * D + j] = column[i];
}
