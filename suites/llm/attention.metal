// Grouped-query attention with a running softmax. Each thread has one query, and a threadgroup shares tiles of keys and
// values.
#include "../common/element.metal"

#define QUERIES 64
#define KEYS 16

constant bool causal [[function_constant(0)]];

template <typename T, int D>
kernel void attention(device const T* q [[buffer(0)]], device const T* k [[buffer(1)]], device const T* v [[buffer(2)]],
                      device T* o [[buffer(3)]], constant int& queries [[buffer(4)]], constant int& group [[buffer(5)]],
                      uint2 tile [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  threadgroup float keys[KEYS][D];
  threadgroup float values[KEYS][D];
  const int i = int(tile.x * QUERIES + lane), end = causal ? min(int(tile.x + 1) * QUERIES, queries) : queries;
  const long own = (long(tile.y) * queries + min(i, queries - 1)) * D,
             shared_head = long(int(tile.y) / group) * queries;
  float query[D], sums[D];
  for (int d = 0; d < D; ++d) query[d] = load(q, own + d) * rsqrt(float(D)), sums[d] = 0;
  float peak = -1e30f, weight = 0;
  for (int start = 0; start < end; start += KEYS) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (int t = int(lane); t < KEYS * D; t += QUERIES) {
      const long at = (shared_head + min(start + t / D, queries - 1)) * D + t % D;
      keys[t / D][t % D] = load(k, at);
      values[t / D][t % D] = load(v, at);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    const int count = min(KEYS, (causal ? min(i + 1, queries) : queries) - start);
    const float old_peak = peak;
    float scores[KEYS];
    for (int j = 0; j < count; ++j) {
      scores[j] = 0;
      for (int d = 0; d < D; ++d) scores[j] += query[d] * keys[j][d];
      peak = max(peak, scores[j]);
    }
    const float shrink = exp(old_peak - peak);
    weight *= shrink;
    for (int d = 0; d < D; ++d) sums[d] *= shrink;
    for (int j = 0; j < count; ++j) {
      const float power = exp(scores[j] - peak);
      weight += power;
      for (int d = 0; d < D; ++d) sums[d] += power * values[j][d];
    }
  }
  for (int d = 0; d < D && i < queries; ++d) store(o, own + d, sums[d] / weight);
}
