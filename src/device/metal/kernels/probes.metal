// The kernels that measure a Metal device's ceilings. roofline/probes.h has the rules that they follow.
#include <metal_stdlib>
using namespace metal;

#define PROBE(name)                                                                                            \
  kernel void probe_##name(device const long* job [[buffer(0)]], device uint4* data [[buffer(1)]],             \
                           device float* done [[buffer(2)]], uint id [[thread_position_in_grid]],              \
                           uint threads [[threads_per_grid]], uint lane [[thread_position_in_threadgroup]],    \
                           uint step [[threads_per_threadgroup]], uint group [[threadgroup_position_in_grid]], \
                           uint groups [[threadgroups_per_grid]])
#define BYTES job[0]
#define ROUNDS job[1]
#define ONE job[2]
#define PATTERN uint4(0x01010101)

PROBE(empty) {}

// Threadgroups take turns at chunks, so that neighbours read neighbouring vectors. `at` leads to four, `step` apart.
#define EACH(at, bytes)                                      \
  const uint chunks = uint((bytes) / (64 * step));           \
  const long all_turns = chunks * ROUNDS;                    \
  uint chunk = group % chunks, at = chunk * 4 * step + lane; \
  for (long turn = group; turn < all_turns;                  \
       turn += groups, chunk = (chunk + groups) % chunks, at = chunk * 4 * step + lane)

PROBE(read) {
  uint4 seen = PATTERN;
  uint turns = 0;
  EACH(at, BYTES) {
    seen = seen & data[at] & data[at + step] & data[at + 2 * step] & data[at + 3 * step];
    ++turns;
  }
  done[id] = all(seen == PATTERN) ? 64.0f * turns : 0.0f;
}

PROBE(copy) {
  device uint4* to = data + BYTES / 32;
  uint turns = 0;
  EACH(at, BYTES / 2) {
    const uint4 a = data[at], b = data[at + step], c = data[at + 2 * step], d = data[at + 3 * step];
    to[at] = a, to[at + step] = b, to[at + 2 * step] = c, to[at + 3 * step] = d;
    ++turns;
  }
  done[id] = 128.0f * turns;
}

// DRAM is fastest when each thread moves one vector.
PROBE(read_once) {
  if (id == 0) done[0] = 16.0f * threads;
  if (!all(data[id] == PATTERN)) done[1] = -MAXFLOAT;
}
PROBE(write_once) {
  if (id == 0) done[0] = 16.0f * threads;
  data[id] = PATTERN;
}
PROBE(copy_once) {
  if (id == 0) done[0] = 32.0f * threads;
  data[threads + id] = data[id];
}

// Sixteen chains of 256 steps a round. Each starts from zeros that the compiler cannot see.
template <typename T>
float count_flops(device const long* job, device const uint4* data, uint lane) {
  const vec<T, 4> one = vec<T, 4>(T(int(ONE))), zero = one - vec<T, 4>(T(1));
  vec<T, 4> sums[4];
  for (int c = 0; c < 4; ++c) sums[c] = vec<T, 4>(data[lane + c] & uint4(1)) * zero;
  float4 totals = float4(0.0f);
  for (long round = ROUNDS; round > 0; --round) {
    for (int outer = 0; outer < 16; ++outer) {
#pragma unroll
      for (int i = 0; i < 64; ++i) sums[i % 4] = fma(sums[i % 4], one, one);
    }
    for (int c = 0; c < 4; ++c) {
      totals = totals + float4(sums[c]);
      sums[c] = sums[c] * zero;
    }
  }
  return 2 * (totals.x + totals.y + totals.z + totals.w);
}

PROBE(f32) { done[id] = count_flops<float>(job, data, lane); }
PROBE(f16) { done[id] = count_flops<half>(job, data, lane); }
