// The kernels that measure an OpenCL device's ceilings. roofline/probes.h has the rules that they follow.

#define PROBE(name) __kernel void probe_##name(__global const long* job, __global uint* data, __global float* done)
#define BYTES job[0]
#define ROUNDS job[1]
#define ONE job[2]
#define DONE done[get_global_id(0)]
#define PATTERN 0x01010101
#define PASTE(a, b) a##b
#define VECTOR(type, width) PASTE(type, width)

PROBE(empty) {}

// A GPU's work-groups take turns at chunks, so that neighbours read neighbouring vectors. A processor's cores each
// keep a part of their own, which then stays in their own caches. Either way, `at` leads to four vectors STEP apart.
#if ON_GPU
#define WIDTH 4
#define STEP get_local_size(0)
#define EACH(at, bytes)                                                                                  \
  const uint chunks = (bytes) / (4 * sizeof(Words) * STEP);                                              \
  uint chunk = get_group_id(0) % chunks;                                                                 \
  for (long turn = get_group_id(0), at; at = chunk * 4 * STEP + get_local_id(0), turn < chunks * ROUNDS; \
       turn += get_num_groups(0), chunk = (chunk + (uint)get_num_groups(0)) % chunks)
#else
#define WIDTH 16
#define STEP length
#define EACH(at, bytes)                                                          \
  const long length = (bytes) / (4 * sizeof(Words) * get_global_size(0));        \
  const long start = 4 * length * get_global_id(0);                              \
  for (long round = ROUNDS; round > 0; --round, mem_fence(CLK_GLOBAL_MEM_FENCE)) \
    for (long at = start; at < start + length; ++at)
#endif

typedef VECTOR(uint, WIDTH) Words;
#define WORDS ((__global Words*)data)

PROBE(read) {
  Words seen = PATTERN;
  long turns = 0;
  EACH(at, BYTES) seen &= WORDS[at] & WORDS[at + STEP] & WORDS[at + 2 * STEP] & WORDS[at + 3 * STEP], ++turns;
  DONE = all(seen == PATTERN) ? turns * 4 * sizeof(Words) : 0;
}

#if ON_GPU
// DRAM is fastest when each work-item moves one vector, as groups then start in the order of their addresses.
static inline long only_vector(__global float* done, int moves) {
  if (get_global_id(0) == 0) done[0] = (float)moves * sizeof(Words) * get_global_size(0);
  return get_global_id(0);
}

PROBE(read_once) {
  if (any(WORDS[only_vector(done, 1)] != PATTERN)) done[1] = -INFINITY;
}
PROBE(write_once) { WORDS[only_vector(done, 1)] = PATTERN; }
PROBE(copy_once) { WORDS[get_global_size(0) + get_global_id(0)] = WORDS[only_vector(done, 2)]; }
#else
PROBE(write) {
  long turns = 0;
  EACH(at, BYTES) WORDS[at] = WORDS[at + STEP] = WORDS[at + 2 * STEP] = WORDS[at + 3 * STEP] = PATTERN, ++turns;
  DONE = turns * 4 * sizeof(Words);
}
#endif

PROBE(copy) {
  __global Words* to = WORDS + BYTES / 2 / sizeof(Words);
  long turns = 0;
  EACH(at, BYTES / 2) {
    const Words a = WORDS[at], b = WORDS[at + STEP], c = WORDS[at + 2 * STEP], d = WORDS[at + 3 * STEP];
    to[at] = a, to[at + STEP] = b, to[at + 2 * STEP] = c, to[at + 3 * STEP] = d, ++turns;
  }
  DONE = turns * 8 * sizeof(Words);
}

// Chains of 2048 steps, which is as far as f16 counts. Each starts from zeros that the compiler cannot see.
#if ON_GPU
#define CHAINS 4
#elif defined(__AVX512F__)
#define CHAINS 12
#else
#define CHAINS 6
#endif
#define COUNT_FLOPS(type)                                                                                          \
  typedef VECTOR(type, WIDTH) Sums;                                                                                \
  const type one = ONE, zero = ONE - 1;                                                                            \
  Sums sums[CHAINS];                                                                                               \
  VECTOR(float, WIDTH) totals = 0;                                                                                 \
  _Pragma("unroll") for (int c = 0; c < CHAINS; ++c) sums[c] =                                                     \
      VECTOR(convert_##type, WIDTH)(WORDS[get_local_id(0) + c] & 1) * zero;                                        \
  for (long round = ROUNDS; round > 0; --round) {                                                                  \
    _Pragma("unroll 1") for (int outer = 0; outer < 128; ++outer) {                                                \
      _Pragma("unroll") for (int i = 0; i < 16 * CHAINS; ++i) sums[i % CHAINS] = sums[i % CHAINS] * one + (type)1; \
    }                                                                                                              \
    _Pragma("unroll") for (int c = 0; c < CHAINS; ++c) totals += VECTOR(convert_float, WIDTH)(sums[c]),            \
        sums[c] *= zero;                                                                                           \
  }                                                                                                                \
  float lanes[WIDTH];                                                                                              \
  VECTOR(vstore, WIDTH)(totals, 0, lanes);                                                                         \
  for (int i = 0; i < WIDTH; ++i) DONE += 2 * lanes[i]

PROBE(f32) { COUNT_FLOPS(float); }

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
PROBE(f64) { COUNT_FLOPS(double); }
#else
PROBE(f64) {}
#endif

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
PROBE(f16) { COUNT_FLOPS(half); }
#else
PROBE(f16) {}
#endif
