// Grouped-query attention in tiles, with a running softmax, so that no score reaches global memory. It uses no
// tensor cores. A block takes 32 queries of one head, and eight threads share two queries, by their dimensions.
#include "../common/pack.cuh"

constexpr int kThreads = 128, kTeam = 8, kEach = 2, kQueries = kThreads / kTeam * kEach, kKeys = 16;

template <typename T, int D, bool kCausal>
__global__ void __launch_bounds__(kThreads)
    attention(const T* __restrict__ q, const T* __restrict__ k, const T* __restrict__ v, T* __restrict__ o, int length,
              int group) {
  constexpr int kOwn = (D + 4 * kTeam - 1) / (4 * kTeam) * 4, kPadded = kOwn * kTeam;
  __shared__ __align__(16) float keys[kKeys][kPadded], values[kKeys][kPadded];
  // The last queries have the most keys, so they go first.
  const int top = (gridDim.y - 1 - blockIdx.y) * kQueries, first = top + threadIdx.x / kTeam * kEach;
  const long head = static_cast<long>(blockIdx.x) * length,
             shared_head = static_cast<long>(blockIdx.x / group) * length;
  // Runs of four, so that the team reads shared memory 16 bytes at a time without conflicts.
  const auto dimension = [](int i) { return (i / 4 * kTeam + threadIdx.x % kTeam) * 4 + i % 4; };
  const auto element = [&](const T* from, long start, int row, int d) {
    return row < length && d < D ? float(from[(start + row) * D + d]) : 0.0f;
  };

  float query[kEach][kOwn], sums[kEach][kOwn] = {}, peak[kEach], weight[kEach] = {};
#pragma unroll
  for (int r = 0; r < kEach; ++r) {
    peak[r] = -1e30f;
    for (int i = 0; i < kOwn; ++i) query[r][i] = element(q, head, first + r, dimension(i)) * rsqrtf(D);
  }
  for (int start = 0; start < (kCausal ? min(top + kQueries, length) : length); start += kKeys) {
    __syncthreads();
#pragma unroll
    for (int at = 0; at < kKeys * kPadded; at += kThreads) {
      const int j = (at + threadIdx.x) / kPadded, d = (at + threadIdx.x) % kPadded;
      keys[j][d] = element(k, shared_head, start + j, d);
      values[j][d] = element(v, shared_head, start + j, d);
    }
    __syncthreads();
    float scores[kEach][kKeys] = {};
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      for (int r = 0; r < kEach; ++r) {
        float& score = scores[r][j];
        for (int i = 0; i < kOwn; ++i) score += query[r][i] * keys[j][dimension(i)];
        for (int reach = kTeam / 2; reach > 0; reach /= 2) score += __shfl_xor_sync(~0U, score, reach);
        if (start + j >= length || (kCausal && start + j > first + r)) score = -3e38f;
      }
    }
#pragma unroll
    for (int r = 0; r < kEach; ++r) {
      const float old_peak = peak[r];
      for (const float score : scores[r]) peak[r] = fmaxf(peak[r], score);
      const float shrink = __expf(old_peak - peak[r]);
      weight[r] *= shrink;
      for (float& sum : sums[r]) sum *= shrink;
      for (float& score : scores[r]) weight[r] += score = __expf(score - peak[r]);
    }
#pragma unroll
    for (int j = 0; j < kKeys; ++j) {
      for (int r = 0; r < kEach; ++r) {
        for (int i = 0; i < kOwn; ++i) sums[r][i] += scores[r][j] * values[j][dimension(i)];
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kEach; ++r) {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      if (first + r < length && dimension(i) < D) o[(head + first + r) * D + dimension(i)] = T(sums[r][i] / weight[r]);
    }
  }
}
