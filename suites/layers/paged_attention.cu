// Paged decode attention, with one warp for each head of each sequence.
#include "../common/reduce.cuh"

template <typename T, int D>
__global__ void paged_attention(const T* q, const T* k, const T* v, const int* table, const int* length, T* o,
                                int heads, int groups, int pages, int page_size) {
  static_assert(D % 32 == 0, "each lane holds the same number of dimensions");
  const long b = blockIdx.y, own = (b * heads + blockIdx.x) * D + threadIdx.x;
  float peak = 0, total = 0, sums[D / 32] = {};
  for (int j = 0; j < length[b]; ++j) {
    const long token = static_cast<long>(table[b * pages + j / page_size]) * page_size + j % page_size;
    const long at = (token * groups + blockIdx.x / (heads / groups)) * D + threadIdx.x;
    float score = 0;
    for (int d = 0; d < D; d += 32) score += static_cast<float>(q[own + d]) * static_cast<float>(k[at + d]);
    score = warp_reduce(score, Add()) / sqrtf(D);
    if (j == 0) peak = score;
    const float fade = expf(fminf(peak - score, 0)), p = expf(fminf(score - peak, 0));
    peak = fmaxf(peak, score);
    total = total * fade + p;
    for (int d = 0; d < D / 32; ++d) sums[d] = sums[d] * fade + p * static_cast<float>(v[at + 32 * d]);
  }
  for (int d = 0; d < D / 32; ++d) o[own + 32 * d] = sums[d] / total;
}
