// Moves 16 bytes at a time between global memory and registers, and does the arithmetic in f32.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T>
constexpr int kWidest = 16 / sizeof(T);

// Neighbouring elements that one instruction moves. Their address must be a multiple of their size.
template <typename T, int kLanes = kWidest<T>>
struct alignas(kLanes * sizeof(T)) Pack {
  T lane[kLanes];

  __device__ float operator[](int i) const { return float(lane[i]); }
};

template <int kLanes, typename T>
__device__ Pack<T, kLanes> load(const T* from) {
  return *reinterpret_cast<const Pack<T, kLanes>*>(from);
}

// One instruction rounds two values, and is faster than the one that rounds a single value.
__device__ inline void round_pair(float* to, float a, float b) { to[0] = a, to[1] = b; }
__device__ inline void round_pair(__half* to, float a, float b) {
  *reinterpret_cast<__half2*>(to) = __floats2half2_rn(a, b);
}
__device__ inline void round_pair(__nv_bfloat16* to, float a, float b) {
  *reinterpret_cast<__nv_bfloat162*>(to) = __floats2bfloat162_rn(a, b);
}

// Two values of a 16-bit type, as tensor cores take them.
template <typename T>
__device__ unsigned pair_bits(float a, float b) {
  Pack<T, 2> pair;
  round_pair(pair.lane, a, b);
  return *reinterpret_cast<const unsigned*>(&pair);
}
template <typename T>
constexpr bool kIsHalf = false;
template <>
inline constexpr bool kIsHalf<__half> = true;

// Stores value(0) to value(kLanes - 1).
template <int kLanes, typename T, typename Value>
__device__ void store(T* to, Value value) {
  if constexpr (kLanes == 1) {
    *to = T(value(0));
  } else {
    Pack<T, kLanes> pack;
#pragma unroll
    for (int i = 0; i < kLanes; i += 2) round_pair(pack.lane + i, value(i), value(i + 1));
    *reinterpret_cast<Pack<T, kLanes>*>(to) = pack;
  }
}
