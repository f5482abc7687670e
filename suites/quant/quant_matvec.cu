// y = W x for a quantised W, as accurately as in f32.
//
// Blocks of a format are not aligned, so rows are copied to a ring in shared memory as plain bytes, four at a time.
// Each thread keeps 32 elements of x in registers, and uses them on all of its block's rows.
#include "../common/async_copy.cuh"
#include "../common/pack.cuh"
#include "shares.cuh"

constexpr int kParts = kBlockValues / kShare;

// c + the products of four unsigned bytes and four others.
__device__ inline int dot_bytes(unsigned a, unsigned b, int c, bool signed_b) {
  if (signed_b) asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return signed_b ? c : __dp4a(a, b, static_cast<unsigned>(c));
}

// The elements of x that meet one scale, as integers of 23 bits against the largest. A code then needs no conversion,
// and one instruction multiplies four of them by one byte of their elements.
template <int kWords>
struct FixedPoint {
  unsigned bytes[3][kWords];  // the lowest first; the highest has the sign
  int offsets[3] = {};        // that take kZero off each code
  float unit, sum = 0;

  __device__ void set(const float* x) {
    constexpr float kLargest = 4194300, kRounder = 12582912, kLeastPeak = 1e-30f;
    // As integers, so that a NaN is the largest and reaches the result.
    int peak_bits = __float_as_int(kLeastPeak);
#pragma unroll
    for (int i = 0; i < 4 * kWords; ++i) peak_bits = max(peak_bits, __float_as_int(x[i]) & 0x7FFFFFFF), sum += x[i];
    const float scale = kLargest / __int_as_float(peak_bits);
    unit = 1 / scale;
#pragma unroll
    for (int w = 0; w < kWords; ++w) {
      unsigned whole[4];
      for (int i = 0; i < 4; ++i)
        whole[i] = __float_as_int(fmaf(x[4 * w + i], scale, kRounder)) - __float_as_int(kRounder);
      for (int b = 0; b < 3; ++b) {
        const unsigned places = b < 2 ? 0x5140 : 0x7362;
        bytes[b][w] = __byte_perm(__byte_perm(whole[0], whole[1], places), __byte_perm(whole[2], whole[3], places),
                                  b % 2 ? 0x7632 : 0x5410);
        offsets[b] -= dot_bytes(0x01010101U * kZero, bytes[b][w], 0, b == 2);
      }
    }
  }

  [[nodiscard]] __device__ float dot(const unsigned* codes) const {
    int sums[] = {offsets[0], offsets[1], offsets[2]};
#pragma unroll
    for (int i = 0; i < 3 * kWords; ++i)
      sums[i % 3] = dot_bytes(codes[i / 3], bytes[i % 3][i / 3], sums[i % 3], i % 3 == 2);
    return (65536.0f * sums[2] + (256 * sums[1] + sums[0])) * unit;
  }
};

constexpr int kScales = kHasTwoScales ? 2 : 1;
using Elements = FixedPoint<kShare / 4 / kScales>[kScales];

__device__ inline float dot(const unsigned char* row, const Elements& x) {
  const Share share = share_of({row, threadIdx.x / kParts * kBlockBytes}, threadIdx.x % kParts);
  float total = 0;
#pragma unroll
  for (int run = 0; run < kScales; ++run) {
    total += share.scales[run] * x[run].dot(share.codes + 4 * run);
    if (kHasMinimum) total -= share.minimums[run] * x[run].sum;
  }
  return total;
}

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

// kAligned says that a row's bytes are a multiple of 16, and kWhole that each block has all its rows and whole spans.
template <int kThreads, int kRows, int kStages, bool kAligned, bool kWhole>
__global__ void __launch_bounds__(kThreads, 512 / kThreads)
    matvec(const unsigned char* __restrict__ w, const float* __restrict__ x, float* __restrict__ y, int m, int k) {
  constexpr int kSpan = kThreads * kShare, kSpanBytes = kSpan / kBlockValues * kBlockBytes, kBatches = kRows / 4;
  static_assert(kBatches % kStages == 0);
  // Copies are quickest into whole lines. A read may go one word past a row.
  __shared__ __align__(128) unsigned char stages[kStages][4][kSpanBytes / 128 * 128 + 128];
  __shared__ float of_warp[kThreads / 32][kRows];
  const int top = blockIdx.x * kRows, rows = kWhole ? kRows : min(kRows, m - top),
            row_bytes = k / kBlockValues * kBlockBytes;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  w += static_cast<long>(top) * row_bytes;

  // A step is a batch of four rows in one span of the columns. A quarter of the threads copy each row.
  constexpr int kTeam = kThreads / 4;
  const int own_row = threadIdx.x / kTeam, own_byte = threadIdx.x % kTeam * 16;
  int batch_row = 0, start = 0;
  w += own_row * row_bytes + own_byte;
  const auto fetch = [&](int stage) {
    unsigned char* to = stages[stage][own_row] + own_byte;
    const unsigned char* from = w + (batch_row * row_bytes + start);
    const int bytes = (kWhole                       ? kSpanBytes
                       : batch_row + own_row < rows ? min(kSpanBytes, row_bytes - start)
                                                    : 0) -
                      own_byte;
#pragma unroll
    for (int at = 0; at < kSpanBytes && start < row_bytes; at += 16 * kTeam) {
      if (kAligned && at < bytes) start_copy<16>(to + at, from + at);
      for (int i = at; !kAligned && i < min(at + 16, bytes); ++i) to[i] = from[i];
    }
    close_copies();
    batch_row += 4;
    if (batch_row == kRows) batch_row = 0, start += kSpanBytes;
  };

  for (int early = 0; early < kStages - 1; ++early) fetch(early);
  for (int i = lane; i < kRows; i += 32) of_warp[warp][i] = 0;
#ifdef HAS_TABLES
  fill_tables();
#endif
  for (int first = 0; first < k; first += kSpan) {
    const int own = first + threadIdx.x / kParts * kBlockValues;
    const bool inside = kWhole || own < k;
    // In the order of the columns where a thread has a whole block, so that they are loaded four at a time.
    float loaded[kShare], ordered[kShare];
#pragma unroll
    for (int i = 0; i < kShare; i += 4) {
      const auto pack =
          inside ? load<4>(x + own + (kParts == 1 ? i : column_of(threadIdx.x % kParts, i))) : Pack<float>{};
      for (int j = 0; j < 4; ++j) loaded[i + j] = pack[j];
    }
#pragma unroll
    for (int i = 0; i < kShare; ++i) ordered[i] = loaded[kParts == 1 ? column_of(0, i) : i];
    Elements elements;
#pragma unroll
    for (int run = 0; run < kScales; ++run) elements[run].set(ordered + 16 * run);
#pragma unroll 1
    for (int lap = 0; lap < kBatches; lap += kStages) {
#pragma unroll
      for (int stage = 0; stage < kStages; ++stage) {
        await_copies<kStages - 2>();
        fetch((stage + kStages - 1) % kStages);
        float dots[4];
#pragma unroll
        for (int r = 0; r < 4; ++r) dots[r] = dot(stages[stage][r], elements);
        for (float& each : dots) each = inside ? each : 0;
        const float sum = sum_four(dots);
        if (lane % 8 == 0) of_warp[warp][4 * (lap + stage) + lane / 8] += sum;
      }
    }
  }
  __syncthreads();
  if (threadIdx.x >= rows) return;
  float total = 0;
  for (const auto& part : of_warp) total += part[threadIdx.x];
  y[top + threadIdx.x] = total;
}
