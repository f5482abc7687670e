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

// Whether this block is the last of `count` to get here. If so, it sees all that the others wrote before.
__device__ inline bool arrives_last(unsigned* arrivals, unsigned count) {
  __syncthreads();
  unsigned earlier = 0;
  if (threadIdx.x == 0)
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(arrivals), "r"(count - 1)
                 : "memory");
  return __syncthreads_or(earlier == count - 1);
}

template <typename T, int kLanes>
__global__ void __launch_bounds__(kThreads, 1)
    matvec(const T* __restrict__ x, const T* __restrict__ w, T* __restrict__ y, float* parts, unsigned* arrivals, int k,
           int n) {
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
  const bool owns = threadIdx.x < kWidth && column < n;
  float total = 0;
  for (int warp = 0; owns && warp < kThreads / 32; ++warp) total += of_warp[warp][threadIdx.x];
  if (gridDim.y > 1) {
    // One block adds up the parts in a fixed order, so the result is deterministic.
    if (owns) parts[static_cast<long>(blockIdx.y) * n + column] = total;
    if (!arrives_last(arrivals + blockIdx.x, gridDim.y)) return;
    total = 0;
#pragma unroll 4
    for (int part = 0; owns && part < gridDim.y; ++part) total += __ldcg(parts + static_cast<long>(part) * n + column);
  }
  if (owns) y[column] = T(total);
}
