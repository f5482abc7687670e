// y = W x for a quantised W, in f32 throughout: x is not quantised.
//
// Blocks of a format are not aligned, so rows are copied to a ring in shared memory as plain bytes, four at a time.
// Each thread keeps 32 elements of x in registers, and uses them on all of its block's rows.
#include "../common/async_copy.cuh"
#include "../common/pack.cuh"
#include "formats.h"

constexpr int kShare = 32;

#if defined(FORMAT_q4_K)
// A thread takes 16 bytes of codes, whose nibbles are two runs of 16 values with different scales.
__device__ inline int column_of(int thread, int i) { return thread / 2 * 64 + thread % 2 * 16 + i / 16 * 32 + i % 16; }

__device__ inline float dot(const unsigned char* row, unsigned thread, const float (&x)[kShare]) {
  const uint4* block = reinterpret_cast<const uint4*>(row + thread / 8 * kBlockBytes);
  const uint4 head = block[0], codes = block[1 + thread % 8];
  const unsigned words[] = {codes.x, codes.y, codes.z, codes.w}, shift = thread / 2 % 2 * 16;
  // Both runs' scales at once, a byte each.
  const bool early = thread % 8 < 4;
  const unsigned scales = (early ? head.y & 0x3F3F3F3F : (head.w & 0x0F0F0F0F) | (head.y >> 2 & 0x30303030)) >> shift;
  const unsigned minimums =
      (early ? head.z & 0x3F3F3F3F : (head.w >> 4 & 0x0F0F0F0F) | (head.z >> 2 & 0x30303030)) >> shift;
  float scaled = 0, offset = 0;
#pragma unroll
  for (int run = 0; run < 2; ++run) {
    float x_sum = 0;  // the same for every row, so it is computed once
    for (int i = 0; i < 16; ++i) x_sum += x[16 * run + i];
    // One byte permutation makes the float 128 + code, where a conversion would take several times as long.
    float sum = -128 * x_sum;
    for (int i = 0; i < 16; ++i)
      sum += x[16 * run + i] *
             __uint_as_float(__byte_perm(words[i / 4] >> 4 * run & 0x0F0F0F0F, 0x43000000, 0x7044 | i % 4 << 8));
    scaled += sum * float(scales >> 8 * run & 255);
    offset += x_sum * float(minimums >> 8 * run & 255);
  }
  const float2 factors = __half22float2(*reinterpret_cast<const __half2*>(&head.x));
  return factors.x * scaled - factors.y * offset;
}
#else
__device__ inline int column_of(int thread, int i) { return thread * kShare + i; }

__device__ inline float dot(const unsigned char* row, unsigned thread, const float (&x)[kShare]) {
  const unsigned char* block = row + thread / (kBlockValues / kShare) * kBlockBytes;
  float sum = 0;
#if defined(FORMAT_q8_0)
  // Whole words are read. In every other block the codes start in the middle of one.
  const unsigned* words = reinterpret_cast<const unsigned*>(block - thread % 2 * 2);
#pragma unroll
  for (int i = 0; i < kShare; ++i) {
    const unsigned codes = __funnelshift_rc(words[i / 4], words[i / 4 + 1], 16 + thread % 2 * 16) ^ 0x80808080;
    // One byte permutation makes the float 2^23 + 128 + code, where a conversion would take several times as long.
    sum += x[i] * (__uint_as_float(__byte_perm(codes, 0x4B000000, 0x7440 | i % 4)) - 8388736.0f);
  }
  return sum * HALF_AT(block);
#else
#pragma unroll
  for (int i = 0; i < kShare; ++i)
    sum += x[i] * decode(block, thread % (kBlockValues / kShare) * kShare + i / 16 * 16, i % 16);
  return sum;
#endif
}
#endif

// Adds up four values over a warp. Each step halves the values that a thread carries, so lane 8 r ends with sum r.
__device__ inline float sum_four(const float (&values)[4]) {
  const auto fold = [](float low, float high, int reach) {
    const bool upper = threadIdx.x & reach;
    return (upper ? high : low) + __shfl_xor_sync(~0U, upper ? low : high, reach);
  };
  float sum = fold(fold(values[0], values[2], 16), fold(values[1], values[3], 16), 8);
  for (int reach = 4; reach > 0; reach /= 2) sum += __shfl_xor_sync(~0U, sum, reach);
  return sum;
}

constexpr int kThreads = 128, kStages = 2;

template <int kRows>
__global__ void __launch_bounds__(kThreads, 512 / kThreads)
    matvec(const unsigned char* __restrict__ w, const float* __restrict__ x, float* __restrict__ y, int m, int k) {
  constexpr int kSpan = kThreads * kShare, kSpanBytes = kSpan / kBlockValues * kBlockBytes, kBatches = kRows / 4;
  __shared__ __align__(16) unsigned char stages[kStages][4][kSpanBytes];
  __shared__ float of_warp[kThreads / 32][kRows];
  const int top = blockIdx.x * kRows, rows = min(kRows, m - top), row_bytes = k / kBlockValues * kBlockBytes;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  w += static_cast<long>(top) * row_bytes;

  // Step s is batch s % kBatches of the rows, in span s / kBatches of the columns. A quarter of the threads copy each
  // row.
  const auto fetch = [&](unsigned step) {
    constexpr int kTeam = kThreads / 4;
    const int row = step % kBatches * 4 + threadIdx.x / kTeam, start = step / kBatches * kSpanBytes;
    const int bytes = row < rows ? min(kSpanBytes, row_bytes - start) : 0;
    unsigned char* to = stages[step % kStages][threadIdx.x / kTeam];
    const unsigned char* from = w + (row * row_bytes + start);
    if (row_bytes % 16 == 0) {
#pragma unroll
      for (int first = 0; first < kSpanBytes; first += 16 * kTeam) {
        if (const int at = first + threadIdx.x % kTeam * 16; at < bytes) start_copy<16>(to + at, from + at);
      }
    } else {
#pragma unroll 1
      for (int at = threadIdx.x % kTeam; at < bytes; at += kTeam) to[at] = from[at];
    }
    close_copies();
  };

  unsigned step = 0;
  for (int early = 0; early < kStages - 1; ++early) fetch(early);
  for (int first = 0; first < k; first += kSpan) {
    const bool inside = first + column_of(threadIdx.x, 0) < k;
    float share[kShare];
#pragma unroll
    for (int i = 0; i < kShare; i += 4) {
      const auto pack = inside ? load<4>(x + first + column_of(threadIdx.x, i)) : Pack<float>{};
      for (int j = 0; j < 4; ++j) share[i + j] = pack[j];
    }
#pragma unroll 1
    for (int batch = 0; batch < kBatches; ++batch, ++step) {
      await_copies<kStages - 2>();
      fetch(step + kStages - 1);
      float dots[4];
#pragma unroll
      for (int r = 0; r < 4; ++r) dots[r] = dot(stages[step % kStages][r], threadIdx.x, share);
      for (float& each : dots) each = inside ? each : 0;
      const float sum = sum_four(dots);
      float& total = of_warp[warp][4 * batch + lane / 8];
      if (lane % 8 == 0) total = first == 0 ? sum : total + sum;
    }
  }
  __syncthreads();
  if (threadIdx.x >= rows) return;
  float total = 0;
  for (const auto& part : of_warp) total += part[threadIdx.x];
  y[top + threadIdx.x] = total;
}
