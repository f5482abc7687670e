// The functions that measure a processor's ceilings. roofline/probes.h has the rules that they follow.
#include <cstdint>
#include <cstring>
#ifndef _OPENMP
#include <thread>
#include <vector>
#endif

// The widest vectors, and enough chains to cover the latency of every pipe without running out of registers.
#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kChains = 24;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32, kChains = 12;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kChains = 24;
#else
constexpr int kVectorBytes = 16, kChains = 12;
#endif

template <typename T>
struct VectorOf {
  using Type [[gnu::vector_size(kVectorBytes)]] = T;
};
template <typename T>
using Vector = typename VectorOf<T>::Type;

// Makes the compiler forget what a register holds.
template <typename V>
void hide(V& vector) {
#if defined(__aarch64__)
  asm volatile("" : "+w"(vector));
#elif defined(__x86_64__)
  asm volatile("" : "+v"(vector));
#else
  asm volatile("" : "+m"(vector));
#endif
}

struct Job {
  int64_t bytes, rounds, one, threads;
};

// Each core gets a part of the data of its own, which then stays in its own caches.
template <typename Round>
void on_each_core(const int64_t* words, unsigned* data, float* done, Round round) {
  const Job job{words[0], words[1], words[2], words[3]};
  const int64_t share = job.bytes / job.threads / 512 * 512;
  const auto work = [&](int64_t core) {
    double total = 0;
    for (int64_t i = 0; i < job.rounds; ++i) {
      total += round(reinterpret_cast<char*>(data) + core * share, share);
      asm volatile("" ::: "memory");
    }
    done[core] = total;
  };
#ifdef _OPENMP
#pragma omp parallel for num_threads(job.threads) schedule(static, 1)
  for (int64_t core = 0; core < job.threads; ++core) work(core);
#else
  std::vector<std::thread> threads(job.threads);
  for (int64_t core = 0; core < job.threads; ++core) threads[core] = std::thread(work, core);
  for (std::thread& thread : threads) thread.join();
#endif
}

#define PROBE(name) void probe_##name(const int64_t* job, unsigned* data, float* done)
#define NO_SUCH_UNIT(name) \
  void probe_##name(const int64_t*, unsigned*, float*) {}

NO_SUCH_UNIT(empty)

// One core has more loads in flight on several streams than on one, but only caches are fastest in plain order.
template <int kStreams>
int64_t read_streams(const char* part, int64_t bytes) {
  const auto* vectors = reinterpret_cast<const Vector<char>*>(part);
  constexpr int kEach = 8 / kStreams;
  const int64_t length = bytes / kVectorBytes / kStreams;
  for (int64_t at = 0; at < length; at += kEach) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      Vector<char> loaded = vectors[i / kEach * length + at + i % kEach];
      hide(loaded);
    }
  }
  return bytes;
}

PROBE(read) {
  constexpr int64_t kLargestCachedShare = 4 << 20;
  on_each_core(job, data, done, [](const char* part, int64_t bytes) {
    return bytes > kLargestCachedShare ? read_streams<4>(part, bytes) : read_streams<1>(part, bytes);
  });
}

// The C library knows this processor's best stores.
PROBE(write) {
  on_each_core(job, data, done, [](char* part, int64_t bytes) { return std::memset(part, 1, bytes), bytes; });
}

PROBE(copy) {
  on_each_core(job, data, done,
               [](char* part, int64_t bytes) { return std::memcpy(part + bytes / 2, part, bytes / 2), bytes; });
}

// Chains of 2048 steps, which is as far as f16 counts. A step adds 1 to a sum for each multiply-add in it.
template <typename Sum, typename Operand, typename Step>
void count_flops(const int64_t* job, unsigned* data, float* done, Operand one, Step step) {
  on_each_core(job, data, done, [=](const char* /*part*/, int64_t /*bytes*/) {
    Vector<Operand> ones = Vector<Operand>{} + one;
    Vector<Sum> sums[kChains] = {};
    hide(ones);
    for (int i = 0; i < 2048; ++i) {
#pragma GCC unroll 24
      for (int c = 0; c < kChains; ++c) {
        Vector<Sum> sum = sums[c];
        hide(sum);
        sums[c] = step(sum, ones);
      }
    }
    Vector<Sum> least = sums[0];
#pragma GCC unroll 24
    for (int c = 1; c < kChains; ++c) least = sums[c] < least ? sums[c] : least;
    double total = 0;
    for (unsigned lane = 0; lane < kVectorBytes / sizeof(Sum); ++lane) total += least[lane];
    return 2 * kChains * total;
  });
}

constexpr auto kMultiplyAdd = [](auto sum, auto ones) { return sum * ones + ones; };

PROBE(f64) { count_flops<double>(job, data, done, 1.0, kMultiplyAdd); }
PROBE(f32) { count_flops<float>(job, data, done, 1.0F, kMultiplyAdd); }

#if defined(__AVX512FP16__) || defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
PROBE(f16) { count_flops<kgauge_f16>(job, data, done, static_cast<kgauge_f16>(1), kMultiplyAdd); }
#else
NO_SUCH_UNIT(f16)
#endif

#if defined(__aarch64__)
#define DOT(instruction)                      \
  [](auto sum, auto ones) {                   \
    asm(instruction : "+w"(sum) : "w"(ones)); \
    return sum;                               \
  }
#else
#define DOT(instruction)                                    \
  [](auto sum, auto ones) {                                 \
    asm(instruction " %1, %1, %0" : "+v"(sum) : "v"(ones)); \
    return sum;                                             \
  }
#endif
constexpr unsigned kBf16Ones = 0x3F803F80, kInt8Ones = 0x01010101;

#if defined(__AVX512BF16__)
PROBE(dot_bf16) { count_flops<float>(job, data, done, kBf16Ones, DOT("vdpbf16ps")); }
#elif defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
PROBE(dot_bf16) { count_flops<float>(job, data, done, kBf16Ones, DOT("bfmmla %0.4s, %1.8h, %1.8h")); }
#else
NO_SUCH_UNIT(dot_bf16)
#endif

#if defined(__AVX512VNNI__)
PROBE(dot_int8) { count_flops<int>(job, data, done, kInt8Ones, DOT("vpdpbusd")); }
#elif defined(__AVXVNNI__)
PROBE(dot_int8) { count_flops<int>(job, data, done, kInt8Ones, DOT("%{vex%} vpdpbusd")); }
#elif defined(__ARM_FEATURE_MATMUL_INT8)
PROBE(dot_int8) { count_flops<int>(job, data, done, kInt8Ones, DOT("smmla %0.4s, %1.16b, %1.16b")); }
#elif defined(__ARM_FEATURE_DOTPROD)
PROBE(dot_int8) { count_flops<int>(job, data, done, kInt8Ones, DOT("sdot %0.4s, %1.16b, %1.16b")); }
#else
NO_SUCH_UNIT(dot_int8)
#endif
