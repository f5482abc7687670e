// Loads, stores and exp without branches or calls, so that loops over them vectorise with any compiler.
#pragma once

inline unsigned bits_of(float value) { return __builtin_bit_cast(unsigned, value); }
inline float from_bits(unsigned bits) { return __builtin_bit_cast(float, bits); }
// A mask, because compilers make a branch of `?:` where one side has floating-point work.
inline unsigned choose(bool first, unsigned a, unsigned b) { return b ^ ((a ^ b) & -static_cast<unsigned>(first)); }

inline float load(const float* from, long i) { return from[i]; }
inline void store(float* to, long i, float value) { to[i] = value; }

using Bits16 [[gnu::may_alias]] = unsigned short;

inline float load(const kgauge_bf16* from, long i) {
  return from_bits(static_cast<unsigned>(reinterpret_cast<const Bits16*>(from)[i]) << 16);
}
inline void store(kgauge_bf16* to, long i, float value) { reinterpret_cast<Bits16*>(to)[i] = kgauge_bf16(value).bits; }

// The exponent's bias goes from 15 to 127. Subnormals are made by a subtraction, and rounded by an addition.
inline float load(const kgauge_f16* from, long i) {
  const unsigned half = reinterpret_cast<const Bits16*>(from)[i], size = half & 0x7FFF;
  const unsigned normal = (size << 13) + choose(size >= 0x7C00, 224 << 23, 112 << 23);
  const unsigned subnormal = bits_of(from_bits(normal + (1 << 23)) - 0x1p-14F);
  return from_bits(choose(size < 0x400, subnormal, normal) | (half & 0x8000) << 16);
}
inline void store(kgauge_f16* to, long i, float value) {
  const unsigned size = bits_of(value) & 0x7FFFFFFF;
  const unsigned normal = (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
  const unsigned subnormal = bits_of(from_bits(size) + 0.5F) - bits_of(0.5F);
  const unsigned beyond = choose(size > 0x7F800000, 0x7E00, 0x7C00);
  const unsigned half = choose(size >= bits_of(65536), beyond, choose(size < bits_of(0x1p-14F), subnormal, normal));
  reinterpret_cast<Bits16*>(to)[i] = half | (bits_of(value) >> 16 & 0x8000);
}

// Good to two ulps. It gives 0 below about -87.7, and infinity above about 88.4.
inline float exponential(float x) {
  x = from_bits(choose(x < -88, bits_of(-88), choose(x > 89, bits_of(89), bits_of(x))));
  // x = n ln 2 + r. Adding this constant rounds to a whole number, and leaves n in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const float shifted = x * 1.44269504F + kRounder, n = shifted - kRounder;
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
  return (1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)))) * from_bits((bits_of(shifted) + 127) << 23);
}
