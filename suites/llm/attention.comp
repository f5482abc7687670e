// Grouped-query attention with a running softmax. Each thread has one query, and a work-group shares tiles of keys and
// values in shared memory.
#version 450
#extension GL_EXT_control_flow_attributes : require
#include "../common/element.glsl"

#define QUERIES 64
#define KEYS 16
// Unrolled, a GPU keeps the arrays in registers, and a software driver takes minutes to compile.
#if ON_GPU
#define EACH(d) [[unroll]] for (int d = 0; d < DIMENSIONS; ++d)
#else
#define EACH(d) [[dont_unroll]] for (int d = 0; d < DIMENSIONS; ++d)
#endif

layout(local_size_x = QUERIES) in;
layout(constant_id = 0) const bool causal = false;
layout(binding = 0) readonly buffer Q { Element q[]; };
layout(binding = 1) readonly buffer K { Element k[]; };
layout(binding = 2) readonly buffer V { Element v[]; };
layout(binding = 3) writeonly buffer O { Element o[]; };
layout(push_constant) uniform Sizes { int length, group; };

shared float keys[KEYS][DIMENSIONS], values[KEYS][DIMENSIONS];

void main() {
  const int i = int(gl_GlobalInvocationID.x), head = int(gl_WorkGroupID.y);
  const int end = causal ? min(int(gl_WorkGroupID.x + 1) * QUERIES, length) : length;
  const int own = (head * length + min(i, length - 1)) * DIMENSIONS;
  float query[DIMENSIONS], sums[DIMENSIONS], peak = -3.4028234e38, weight = 0;
  EACH(d) query[d] = LOAD(q, own + d) * inversesqrt(float(DIMENSIONS)), sums[d] = 0;
  for (int start = 0; start < end; start += KEYS) {
    barrier();
    for (int t = int(gl_LocalInvocationID.x); t < KEYS * DIMENSIONS; t += QUERIES) {
      const int at = (head / group * length + min(start + t / DIMENSIONS, length - 1)) * DIMENSIONS + t % DIMENSIONS;
      keys[t / DIMENSIONS][t % DIMENSIONS] = LOAD(k, at);
      values[t / DIMENSIONS][t % DIMENSIONS] = LOAD(v, at);
    }
    barrier();
    const int count = min(KEYS, (causal ? min(i + 1, length) : length) - start);
    const float old_peak = peak;
    float scores[KEYS];
    for (int j = 0; j < count; ++j) {
      float score = 0;
      EACH(d) score += query[d] * keys[j][d];
      peak = max(peak, scores[j] = score);
    }
    const float shrink = exp(old_peak - peak);
    weight *= shrink;
    EACH(d) sums[d] *= shrink;
    for (int j = 0; j < count; ++j) {
      const float power = exp(scores[j] - peak);
      weight += power;
      EACH(d) sums[d] += power * values[j][d];
    }
  }
  if (i >= length) return;
  EACH(d) STORE(o, own + d, sums[d] / weight);
}
