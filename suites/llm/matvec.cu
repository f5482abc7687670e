// y = x W. A block takes a strip of W's columns, and if the strips are too few, several blocks share one's rows.
#include "../common/pack.cuh"

constexpr int kThreads = 1024, kAcross = 16, kDown = kThreads / kAcross, kInFlight = 4;

// For data that is read once, in runs of 256 bytes.
template <int kLanes, typename T>
__device__ Pack<T, kLanes> stream(const T* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kLanes == kWidest<T>) {
    Pack<T> pack;
    uint4& words = reinterpret_cast<uint4&>(pack);
    asm("ld.global.cs.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
        : "l"(from));
    return pack;
  }
#endif
  return load<kLanes>(from);
}

// Adds up one column's totals of the blocks that share a strip, in pairs. The first of a pair to come leaves its
// total in their slot, and the second goes on with the sum. That needs no fence, and is the same in any order.
// Returns whether this thread has the whole sum. Slots start as zero, and are left so.
__device__ inline bool add_in_pairs(float& total, unsigned long long* slots, long stride) {
  constexpr unsigned long long kTaken = 1ULL << 32;
  for (unsigned half = 1; half < gridDim.y; half *= 2) {
    const unsigned second = blockIdx.y / (2 * half) * (2 * half) + half;
    if (second >= gridDim.y) continue;
    unsigned long long* slot = slots + second * stride;
    const unsigned long long other = atomicExch(slot, kTaken | __float_as_uint(total));
    if (other == 0) return false;
    *slot = 0;
    total += __uint_as_float(static_cast<unsigned>(other));
  }
  return true;
}

template <typename T, int kLanes>
__global__ void __launch_bounds__(kThreads, 1) matvec(const T* __restrict__ x, const T* __restrict__ w,
                                                      T* __restrict__ y, unsigned long long* slots, int k, int n) {
  constexpr int kWidth = kAcross * kLanes;
  const int left = blockIdx.x * kWidth, across = threadIdx.x % kAcross, step = gridDim.y * kDown;
  float sums[kLanes] = {};
  const auto add = [&](float factor, const Pack<T, kLanes>& pack) {
    for (int i = 0; i < kLanes; ++i) sums[i] += factor * pack[i];
  };
  if (const int column = left + across * kLanes; column < n) {
    int row = blockIdx.y * kDown + threadIdx.x / kAcross;
    for (; row + (kInFlight - 1) * step < k; row += kInFlight * step) {
      Pack<T, kLanes> packs[kInFlight];
      T factors[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        packs[i] = stream<kLanes>(w + static_cast<long>(row + i * step) * n + column);
        factors[i] = x[row + i * step];
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) add(float(factors[i]), packs[i]);
    }
    for (; row < k; row += step) add(float(x[row]), load<kLanes>(w + static_cast<long>(row) * n + column));
  }

  __shared__ __align__(16) float of_warp[kThreads / 32][kWidth];
  for (int i = 0; i < kLanes; ++i) {
    sums[i] += __shfl_xor_sync(~0U, sums[i], kAcross);
    if (threadIdx.x % 32 < kAcross) of_warp[threadIdx.x / 32][across * kLanes + i] = sums[i];
  }
  __syncthreads();
  const int column = left + threadIdx.x;
  if (threadIdx.x >= kWidth || column >= n) return;
  float total = 0;
  for (const auto& part : of_warp) total += part[threadIdx.x];
  if (add_in_pairs(total, slots + column, n)) y[column] = T(total);
}
