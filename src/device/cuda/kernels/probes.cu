// The kernels that measure a CUDA device's ceilings. roofline/probes.h has the rules that they follow.

struct Job {
  long bytes, rounds, one, threads;
};
#define PROBE(name) \
  extern "C" __global__ void __launch_bounds__(256) probe_##name(const long* job_words, uint4* data, float* done)
#define JOB (*reinterpret_cast<const Job*>(job_words))
#define DONE done[blockIdx.x * 256 + threadIdx.x]

PROBE(empty) {}

// Memory

constexpr unsigned kPattern = 0x01010101, kInFlight = 4;

__device__ bool is_pattern(const uint4& v) { return (v.x & v.y & v.z & v.w) == kPattern; }

// DRAM is fastest when each thread moves one vector, as blocks then start in the order of their addresses.
__device__ long only_vector(float* done, int moves) {
  const long at = blockIdx.x * 256L + threadIdx.x;
  if (at == 0) done[0] = moves * 256.0f * sizeof(uint4) * gridDim.x;
  return at;
}

PROBE(read_once) {
  if (!is_pattern(data[only_vector(done, 1)])) done[1] = -3e38f;
}
PROBE(write_once) { data[only_vector(done, 1)] = {kPattern, kPattern, kPattern, kPattern}; }
PROBE(copy_once) {
  const long at = only_vector(done, 2);
  data[gridDim.x * 256L + at] = data[at];
}

// Deals out chunks of kInFlight vectors a thread. The rounds run on without a seam, so no block waits for another.
template <typename Move>
__device__ float stream(long bytes, long rounds, Move move) {
  const unsigned chunks = bytes / (sizeof(uint4) * 256 * kInFlight);
  unsigned moved = 0, chunk = blockIdx.x % chunks;
  for (long turn = blockIdx.x; turn < chunks * rounds; turn += gridDim.x, chunk = (chunk + gridDim.x) % chunks)
    moved += move(static_cast<long>(chunk) * 256 * kInFlight + threadIdx.x);
  return moved * float(sizeof(uint4));
}

// Loads pass the first-level cache by, as nothing stays in it from one launch to the next.
PROBE(read) {
  DONE = stream(JOB.bytes, JOB.rounds, [&](long at) {
    uint4 vectors[kInFlight];
    for (int i = 0; i < kInFlight; ++i) vectors[i] = __ldcg(data + at + 256 * i);
    unsigned seen = 0;
    for (const uint4& v : vectors) seen += is_pattern(v);
    return seen;
  });
}

PROBE(copy) {
  const long half = JOB.bytes / 2;
  DONE = stream(half, JOB.rounds, [&](long at) {
    uint4 vectors[kInFlight];
    for (int i = 0; i < kInFlight; ++i) vectors[i] = __ldcg(data + at + 256 * i);
    for (int i = 0; i < kInFlight; ++i) __stcg(data + half / sizeof(uint4) + at + 256 * i, vectors[i]);
    return 2 * kInFlight;
  });
}

// Arithmetic. Each multiply-add adds 1 to a sum, and the sums are emptied before any format could lose count.

// Eight chains of 2048 steps, which is as far as f16 counts. Multiplying by a zero that the compiler cannot see keeps
// it from merging chains or rounds.
template <typename Word, typename Fma, typename Value>
__device__ float count_chains(const Job& job, Word one, Fma fma, Value value) {
  const Word zero = job.one - 1;
  Word sums[8];
  for (int c = 0; c < 8; ++c) sums[c] = zero * (c + threadIdx.x);
  float total = 0;
  for (long round = job.rounds; round > 0; --round) {
#pragma unroll 1
    for (int outer = 0; outer < 32; ++outer) {
#pragma unroll
      for (int inner = 0; inner < 64; ++inner) {
        for (Word& sum : sums) sum = fma(sum, one);
      }
    }
    for (Word& sum : sums) total += value(sum), sum *= zero;
  }
  return 2 * total;
}

__device__ float as_number(double x) { return x; }
__device__ float from_f32(unsigned bits) { return __uint_as_float(bits); }
__device__ float from_i32(unsigned bits) { return bits; }

PROBE(f64) {
  const auto step = [](double sum, double one) { return fma(sum, one, 1.0); };
  DONE = count_chains<double>(JOB, JOB.one, step, as_number);
}

PROBE(f32) {
  const auto step = [](float sum, float one) { return fmaf(sum, one, 1.0f); };
  DONE = count_chains<float>(JOB, JOB.one, step, [](float sum) { return sum; });
}

// 32 bits of ones in each format.
constexpr unsigned kTf32Ones = 0x3F800000, kF16Ones = 0x3C003C00, kBf16Ones = 0x3F803F80, kFp8Ones = 0x38383838,
                   kInt8Ones = 0x01010101;

PROBE(f16) {
#if __CUDA_ARCH__ >= 530
  const auto step = [](unsigned sums, unsigned ones) {
    asm("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(sums) : "r"(ones));
    return sums;
  };
  const auto both = [](unsigned sums) {
    float low, high;
    asm("{ .reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
        : "=f"(low), "=f"(high)
        : "r"(sums));
    return low + high;
  };
  DONE = count_chains<unsigned>(JOB, kF16Ones * JOB.one, step, both);
#endif
}

// `step` starts one matrix instruction on kWords sums. kSets of those take turns, to cover its latency.
template <typename Word, int kSets, int kWords, typename Step, typename Value>
__device__ float count_products(const Job& job, Step step, Value value) {
  const Word zero = job.one - 1;
  Word sums[kSets][kWords];
  for (int i = 0; i < kSets * kWords; ++i) sums[i / kWords][i % kWords] = zero * i;
  float total = 0;
  for (long round = job.rounds; round > 0; --round) {
#pragma unroll 1
    for (int outer = 0; outer < 16; ++outer) step(sums);
    float more = 0;
    for (auto& set : sums) {
      for (Word& sum : set) more += value(sum), sum *= zero;
    }
    total += more;
  }
  return 2 * total;
}

// clang-format off
#define MMA(Word, kind, kWords, instruction, operands, ones, value, ...) \
  const Word one = (ones) * JOB.one; \
  DONE = count_products<Word, 4, kWords>(JOB, [&](Word (&sets)[4][kWords]) { \
    _Pragma("unroll") for (int i = 0; i < 64; ++i) { \
      Word* d = sets[i % 4]; \
      asm volatile("mma.sync.aligned." instruction " " operands ";" : __VA_ARGS__ : kind(one)); \
    } }, value)
#define FOUR(kind, i) kind(d[i]), kind(d[i + 1]), kind(d[i + 2]), kind(d[i + 3])
#define FULL_MMA(instruction, ones, value) \
  MMA(unsigned, "r", 4, instruction, "{%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3}", ones, value, FOUR("+r", 0))

// With all operands 1, it does not matter how the matrix in shared memory is laid out.
#define SIXTEEN(i) FOUR("+r", i), FOUR("+r", i + 4), FOUR("+r", i + 8), FOUR("+r", i + 12)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define WGMMA(instruction, options, ones, value) \
  __shared__ __align__(1024) unsigned matrix[128 * 32]; \
  const unsigned one = (ones) * JOB.one; \
  for (int i = threadIdx.x; i < 128 * 32; i += 256) matrix[i] = one; \
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); \
  __syncthreads(); \
  const unsigned* own = matrix + threadIdx.x; \
  const unsigned a[] = {own[0], own[256], own[512], own[768]}; \
  const unsigned long swizzled = __cvta_generic_to_shared(matrix) / 16 | 1UL << 16 | 64UL << 32 | 1UL << 62; \
  DONE = count_products<unsigned, 1, 64>(JOB, [&](unsigned (&sets)[1][64]) { \
    unsigned* d = sets[0]; \
    asm volatile("wgmma.fence.sync.aligned;" : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)); \
    _Pragma("unroll") for (int i = 0; i < 16; ++i) \
      asm volatile("wgmma.mma_async.sync.aligned." instruction " {" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) \
                   "%60,%61,%62,%63}, {%64,%65,%66,%67}, %68, 1" options ";" \
                   : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48) \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(swizzled)); \
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" \
                 : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)); \
  }, value)

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
PROBE(tensor_tf32) { WGMMA("m64n128k8.f32.tf32.tf32", ", 1, 1", kTf32Ones, from_f32); }
PROBE(tensor_f16) { WGMMA("m64n128k16.f32.f16.f16", ", 1, 1, 0", kF16Ones, from_f32); }
PROBE(tensor_bf16) { WGMMA("m64n128k16.f32.bf16.bf16", ", 1, 1, 0", kBf16Ones, from_f32); }
PROBE(tensor_fp8) { WGMMA("m64n128k32.f32.e4m3.e4m3", ", 1, 1", kFp8Ones, from_f32); }
PROBE(tensor_int8) { WGMMA("m64n128k32.s32.s8.s8", "", kInt8Ones, from_i32); }
#elif __CUDA_ARCH__ >= 800
PROBE(tensor_tf32) { FULL_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", kTf32Ones, from_f32); }
PROBE(tensor_f16) { FULL_MMA("m16n8k16.row.col.f32.f16.f16.f32", kF16Ones, from_f32); }
PROBE(tensor_bf16) { FULL_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", kBf16Ones, from_f32); }
#if __CUDA_ARCH__ >= 890
PROBE(tensor_fp8) { FULL_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", kFp8Ones, from_f32); }
#else
PROBE(tensor_fp8) {}
#endif
PROBE(tensor_int8) { FULL_MMA("m16n8k32.row.col.s32.s8.s8.s32", kInt8Ones, from_i32); }
#else
PROBE(tensor_tf32) {}
PROBE(tensor_bf16) {}
PROBE(tensor_fp8) {}
PROBE(tensor_f16) {
#if __CUDA_ARCH__ >= 750
  MMA(unsigned, "r", 4, "m16n8k8.row.col.f32.f16.f16.f32", "{%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3}", kF16Ones,
      from_f32, FOUR("+r", 0));
#elif __CUDA_ARCH__ >= 700
  MMA(unsigned, "r", 8, "m8n8k4.row.col.f32.f16.f16.f32",
      "{%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%8}, {%8,%8}, {%0,%1,%2,%3,%4,%5,%6,%7}", kF16Ones, from_f32, FOUR("+r", 0),
      FOUR("+r", 4));
#endif
}
PROBE(tensor_int8) {
#if __CUDA_ARCH__ >= 750
  MMA(unsigned, "r", 2, "m8n8k16.row.col.s32.s8.s8.s32", "{%0,%1}, {%2}, {%2}, {%0,%1}", kInt8Ones, from_i32,
      "+r"(d[0]), "+r"(d[1]));
#endif
}
#endif

PROBE(tensor_f64) {
#if __CUDA_ARCH__ >= 900
  MMA(double, "d", 4, "m16n8k8.row.col.f64.f64.f64.f64", "{%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3}", 1,
      as_number, FOUR("+d", 0));
#elif __CUDA_ARCH__ >= 800
  MMA(double, "d", 2, "m8n8k4.row.col.f64.f64.f64.f64", "{%0,%1}, {%2}, {%2}, {%0,%1}", 1, as_number, "+d"(d[0]),
      "+d"(d[1]));
#endif
}
// clang-format on
