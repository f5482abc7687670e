// The kernels that measure a Vulkan device's ceilings. roofline/probes.h has the rules that they follow. A software
// driver runs the GPU's forms too: it fills its vectors with a work-group's threads, and ends any long loop.
#version 450
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint kgauge_groups = 1;
layout(binding = 0) readonly buffer Job { uvec2 bytes, rounds, one; } job;  // each as its low and high word
layout(binding = 1) buffer Data { uvec4 data[]; };
layout(binding = 2) buffer Done { float done[]; };

#define VECTORS (job.bytes.x / 16 + (job.bytes.y << 28))
#define ROUNDS job.rounds.x
#define ONE job.one.x
#define STEP gl_WorkGroupSize.x
#define GROUP (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define THREAD (GROUP * STEP + gl_LocalInvocationID.x)
#define THREADS (kgauge_groups * STEP)
const uvec4 kPattern = uvec4(0x01010101);

void probe_empty() {}

// Work-groups take turns at chunks, so that neighbours read neighbouring vectors. `at` leads to four, STEP apart.
#define EACH(at, vectors)                                                                          \
  const uint chunks = (vectors) / (4 * STEP), last = chunks * ROUNDS;                              \
  uint chunk = GROUP % chunks, turns = 0;                                                          \
  for (uint turn = GROUP, at; at = chunk * 4 * STEP + gl_LocalInvocationID.x, turn < last;         \
       turn += kgauge_groups, chunk = (chunk + kgauge_groups) % chunks, ++turns)

void probe_read() {
  uvec4 seen = kPattern;
  EACH(at, VECTORS) seen &= data[at] & data[at + STEP] & data[at + 2 * STEP] & data[at + 3 * STEP];
  done[THREAD] = seen == kPattern ? 64.0 * turns : 0.0;
}

void probe_copy() {
  const uint to = VECTORS / 2;
  EACH(at, to) {
    const uvec4 a = data[at], b = data[at + STEP], c = data[at + 2 * STEP], d = data[at + 3 * STEP];
    data[to + at] = a, data[to + at + STEP] = b, data[to + at + 2 * STEP] = c, data[to + at + 3 * STEP] = d;
  }
  done[THREAD] = 128.0 * turns;
}

// DRAM is fastest when each thread moves one vector, as groups then start in the order of their addresses.
bool has_vector(int moves) {
  if (THREAD == 0) done[0] = 16.0 * moves * THREADS;
  return GROUP < kgauge_groups;
}

void probe_read_once() {
  if (has_vector(1) && data[THREAD] != kPattern) done[1] = -1e30;
}
void probe_write_once() {
  if (has_vector(1)) data[THREAD] = kPattern;
}
void probe_copy_once() {
  if (has_vector(2)) data[THREADS + THREAD] = data[THREAD];
}

// Chains of 2048 steps, each from zeros that the compiler cannot see.
void probe_f32() {
  const float one = ONE, zero = one - 1;
  vec4 sums[4], totals = vec4(0);
  [[unroll]] for (int c = 0; c < 4; ++c) sums[c] = vec4(data[gl_LocalInvocationID.x + c] & 1) * zero;
  for (uint round = ROUNDS; round > 0; --round) {
    [[dont_unroll]] for (int outer = 0; outer < 256; ++outer) {
      [[unroll]] for (int i = 0; i < 32; ++i) sums[i % 4] = fma(sums[i % 4], vec4(one), vec4(1));
    }
    [[unroll]] for (int c = 0; c < 4; ++c) totals += sums[c], sums[c] *= zero;
  }
  done[THREAD] = 2 * dot(totals, vec4(1));
}
