// Grouped-query attention with a running softmax. Each work-item has one query, and a work-group shares tiles of keys
// and values in local memory.
#include "../common/element.cl"

#define QUERIES 64
#define KEYS 16
#define PARTS ((DIMENSIONS + 7) / 8)

__kernel void attention(__global const Element* restrict q, __global const Element* restrict k,
                        __global const Element* restrict v, __global Element* restrict o, int length, int group,
                        int causal) {
  __local float8 keys[KEYS][PARTS], values[KEYS][PARTS];
  const int i = get_global_id(0), end = causal ? min((int)(get_group_id(0) + 1) * QUERIES, length) : length;
  const long own = (get_group_id(1) * length + min(i, length - 1)) * DIMENSIONS;
  const long shared_head = get_group_id(1) / group * length;
  float8 query[PARTS], sums[PARTS] = {0};
  for (int p = 0; p < PARTS; ++p) query[p] = load8(q + own, 8 * p, DIMENSIONS, 0) * rsqrt((float)DIMENSIONS);
  float peak = -MAXFLOAT, weight = 0;
  for (int start = 0; start < end; start += KEYS) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int t = get_local_id(0); t < KEYS * PARTS; t += QUERIES) {
      const long row = (shared_head + min(start + t / PARTS, length - 1)) * DIMENSIONS;
      keys[t / PARTS][t % PARTS] = load8(k + row, t % PARTS * 8, DIMENSIONS, 0);
      values[t / PARTS][t % PARTS] = load8(v + row, t % PARTS * 8, DIMENSIONS, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int count = min(KEYS, (causal ? min(i + 1, length) : length) - start);
    const float old_peak = peak;
    float scores[KEYS];
    for (int j = 0; j < count; ++j) {
      float8 products = 0;
      for (int p = 0; p < PARTS; ++p) products += query[p] * keys[j][p];
      scores[j] = sum8(products);
      peak = fmax(peak, scores[j]);
    }
    const float shrink = exp(old_peak - peak);
    weight *= shrink;
    for (int p = 0; p < PARTS; ++p) sums[p] *= shrink;
    for (int j = 0; j < count; ++j) {
      const float power = exp(scores[j] - peak);
      weight += power;
      for (int p = 0; p < PARTS; ++p) sums[p] += power * values[j][p];
    }
  }
  for (int p = 0; p < PARTS && i < length; ++p) store8(o + own, 8 * p, DIMENSIONS, sums[p] / weight);
}
