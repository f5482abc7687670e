// A row that is spread over the registers of kThreads threads, so that it is read from memory only once.
#pragma once

#include "../common/pack.cuh"
#include "../common/prefetch.cuh"

template <typename T, int kLength, int kThreads>
class Row {
  // Rows of other lengths do not start on 16 bytes.
  static constexpr int kLanes = kLength % kWidest<T> == 0 ? kWidest<T> : 1;
  static constexpr int kPacks = (kLength / kLanes + kThreads - 1) / kThreads;

 public:
  // This thread's share. Where it reaches past the row's end, it reads as zeros and holds() is false.
  static constexpr int kCount = kPacks * kLanes;

  __device__ explicit Row(const T* from) {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) packs_[p] = holds(p * kLanes) ? load<kLanes>(from + column(p)) : Pack<T, kLanes>{};
  }
  __device__ float operator[](int i) const { return packs_[i / kLanes][i % kLanes]; }
  __device__ static bool holds(int i) { return kCount * kThreads == kLength || column(i / kLanes) < kLength; }

  template <typename Value>
  __device__ static void write(T* to, Value value) {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      if (holds(p * kLanes)) store<kLanes>(to + column(p), [&](int i) { return value(p * kLanes + i); });
    }
  }

  // Each gives every thread the result over the whole row.
  template <typename Value>
  __device__ static float sum(Value value) {
    return reduce(0.0f, value, [](float a, float b) { return a + b; });
  }
  template <typename Value>
  __device__ static float max(Value value) {
    return reduce(-3.4028235e38f, value, [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  __device__ static int column(int pack) { return (pack * kThreads + threadIdx.x) * kLanes; }

  template <typename Value, typename Combine>
  __device__ static float reduce(float total, Value value, Combine combine) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) total = holds(i) ? combine(total, value(i)) : total;
    for (int reach = 16; reach > 0; reach /= 2) total = combine(total, __shfl_xor_sync(~0U, total, reach));
    if constexpr (kThreads > 32) {
      // Each lambda has a type of its own, so each reduction in a kernel gets its own array, and needs one barrier.
      __shared__ float of_warp[kThreads / 32];
      if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = total;
      __syncthreads();
      total = of_warp[0];
      for (int warp = 1; warp < kThreads / 32; ++warp) total = combine(total, of_warp[warp]);
    }
    return total;
  }

  Pack<T, kLanes> packs_[kPacks];
};
