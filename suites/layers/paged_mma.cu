// Paged decode attention that reads each key and value once, straight into the registers of the tensor cores.
//
// A block takes one head of keys of one sequence, and multiplies it by all the kHeads heads of queries that share
// it. Its warps take 16 tokens each in turn, and join their sums at the end.
#include "../common/pack.cuh"
#include "../common/softmax.cuh"

constexpr int kTokens = 16;

// d += a b, for 16 rows, a depth of 16 and 8 columns.
template <typename T>
__device__ void multiply(float* d, uint4 a, unsigned b0, unsigned b1) {
#define MMA(type)                                                            \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                       \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
  if constexpr (kIsHalf<T>) MMA("f16");
  if constexpr (!kIsHalf<T>) MMA("bf16");
}

// Eight elements, as four pairs.
using Pairs = Pack<unsigned>;

__device__ inline Pairs stream(const void* from) {
  Pairs to;
  asm volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(to.lane[0]), "=r"(to.lane[1]), "=r"(to.lane[2]), "=r"(to.lane[3])
               : "l"(from));
  return to;
}

template <typename T, int D, int kHeads, int kGroups, int kPage, int kWarps>
__global__ void __launch_bounds__(32 * kWarps, 16 / kWarps)
    paged_attention(const T* __restrict__ q, const T* __restrict__ k, const T* __restrict__ v,
                    const int* __restrict__ table, const int* __restrict__ lengths, T* __restrict__ o, int pages) {
  constexpr int kStride = kGroups * D;
  static_assert(D % 64 == 0 && kHeads <= 8);
  const int warp = threadIdx.x / 32, row = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
  const long first_head = (static_cast<long>(blockIdx.y) * kGroups + blockIdx.x) * kHeads;
  const int length = lengths[blockIdx.y];
  // Where the token `first` lies. It does not wait for the length.
  const auto place_of = [&](int first) {
    const long page = table[static_cast<long>(blockIdx.y) * pages + min(first / kPage, pages - 1)];
    return (page * kPage + first % kPage) * kStride + blockIdx.x * D;
  };

  // A product may take the dimensions in any order, so each thread has those that it can load at once.
  Pairs query[D / 32] = {};
  for (int c = 0; c < D / 32 && row < kHeads; ++c) query[c] = stream(q + (first_head + row) * D + 32 * c + 8 * quarter);

  RunningSoftmax<1, D> softmax;
  float sums[D / 4] = {};
  long place = place_of(warp * kTokens);
  for (int first = warp * kTokens; first < length; first += kWarps * kTokens) {
    // What lies past the length may be anything, so the last token stands in for it.
    const auto token = [&](int j) { return min(j, length - 1 - first) * kStride; };
    Pairs keys[2][D / 32], values[D / 64][4];
#pragma unroll
    for (int i = 0; i < D / 16; ++i)
      keys[i % 2][i / 2] = stream(k + place + token(row + i % 2 * 8) + i / 2 * 32 + 8 * quarter);
#pragma unroll
    for (int i = 0; i < D / 16; ++i)
      values[i / 4][i % 4] = stream(v + place + token(2 * quarter + i % 2 + i % 4 / 2 * 8) + i / 4 * 64 + 8 * row);
    __syncwarp();  // or the assembler would put off the loads of the values until the keys have come
    place = place_of(first + kWarps * kTokens);

    // There are at most 8 heads, so the upper 8 rows take one half of the dimensions and the lower rows the other.
    float scores[4];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float upper[4] = {}, lower[4] = {};
#pragma unroll
      for (int c = 0; c < D / 32; ++c) {
        const unsigned *a = query[c].lane, *b = keys[half][c].lane;
        multiply<T>(upper, {a[0], a[2], a[1], a[3]}, b[0], b[1]);
        multiply<T>(lower, {a[0], a[2], a[1], a[3]}, b[2], b[3]);
      }
      scores[2 * half] = upper[0] + lower[2], scores[2 * half + 1] = upper[1] + lower[3];
    }
    softmax.mask(scores, 0, length - first);
    softmax.exponentiate(scores);

    // The sums are transposed: their rows are dimensions, and a thread has the heads 2 * quarter and the next.
    const float fades[] = {__shfl_sync(~0U, softmax.fades[0], 8 * quarter),
                           __shfl_sync(~0U, softmax.fades[0], 8 * quarter + 4)};
#pragma unroll
    for (int i = 0; i < D / 4; ++i) sums[i] *= fades[i % 2];
#pragma unroll
    for (int i = 0; i < D / 16; ++i) {
      // One dimension of two tokens.
      const auto pair = [&](int j, unsigned halves) {
        return __byte_perm(values[i / 4][j].lane[i % 4], values[i / 4][j + 1].lane[i % 4], halves);
      };
      multiply<T>(sums + 4 * i, {pair(0, 0x5410), pair(0, 0x7632), pair(2, 0x5410), pair(2, 0x7632)},
                  pair_bits<T>(scores[0], scores[1]), pair_bits<T>(scores[2], scores[3]));
    }
  }

  __shared__ float all_sums[kWarps][kHeads][D + 1], peaks[kWarps][kHeads], totals[kWarps][kHeads];
  const float own_total = softmax.total(0);
  if (row < kHeads && quarter == 0) peaks[warp][row] = softmax.peaks[0], totals[warp][row] = own_total;
#pragma unroll
  for (int i = 0; i < D / 4; ++i) {
    if (const int head = 2 * quarter + i % 2; head < kHeads)
      all_sums[warp][head][i / 16 * 64 + 8 * row + i % 16 / 2] = sums[i];
  }
  __syncthreads();
  for (int at = threadIdx.x; at < kHeads * D; at += 32 * kWarps) {
    float peak = peaks[0][at / D], sum = 0, total = 0;
    for (int w = 1; w < kWarps; ++w) peak = fmaxf(peak, peaks[w][at / D]);
    for (int w = 0; w < kWarps; ++w) {
      const float fade = softmax.power_of_two(peaks[w][at / D] - peak);
      sum += fade * all_sums[w][at / D][at % D], total += fade * totals[w][at / D];
    }
    o[first_head * D + at] = T(sum / total);
  }
}
