// Loads and stores of f32, f16 or bf16 as f32. The last is kept as its bits, as not every Metal device has bfloat.
#pragma once

#include <metal_stdlib>
using namespace metal;

typedef float f32;
typedef half f16;
struct bf16 {
  ushort bits;
};

template <typename T>
inline float load(device const T* from, long i) {
  return float(from[i]);
}
inline float load(device const bf16* from, long i) { return as_type<float>(uint(from[i].bits) << 16); }

template <typename T>
inline void store(device T* to, long i, float value) {
  to[i] = T(value);
}
// A NaN is told by its bits, because fast math assumes that there is none.
inline void store(device bf16* to, long i, float value) {
  const uint bits = as_type<uint>(value);
  to[i].bits = (bits & 0x7FFFFFFF) > 0x7F800000 ? ushort(0x7FFF) : ushort((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}
