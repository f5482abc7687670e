// Put before every C++ kernel for the CPU: the narrow float types that C++ lacks, which {T} can name.
#pragma once

#include "base/portable/elements.h"
#include "device/portable/caller.h"

struct kgauge_bf16 {
  unsigned short bits;

  kgauge_bf16() = default;
  // Written without branches, so that loops over it vectorise.
  kgauge_bf16(float value) {
    const auto wide = __builtin_bit_cast(unsigned, value);
    const unsigned rounded = (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16;
    bits = static_cast<unsigned short>((wide & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFF : rounded);
  }
  operator float() const { return __builtin_bit_cast(float, static_cast<unsigned>(bits) << 16); }
};

template <kg::DType Type>
struct kgauge_f8 {
  unsigned char bits;

  kgauge_f8() = default;
  kgauge_f8(float value) : bits(static_cast<unsigned char>(kg::encode_narrow(kg::float_format(Type), value))) {}
  operator float() const { return static_cast<float>(kg::decode_narrow(kg::float_format(Type), bits)); }
};
using kgauge_f8e4m3 = kgauge_f8<kg::DType::F8E4M3>;
using kgauge_f8e5m2 = kgauge_f8<kg::DType::F8E5M2>;
using kgauge_bool = bool;
struct kgauge_c64 {
  float x, y;
};
struct kgauge_c128 {
  double x, y;
};

#if defined(__FLT16_MAX__) && (defined(__clang__) || __GNUC__ >= (defined(__x86_64__) ? 12 : 13))
using kgauge_f16 = _Float16;
#else
struct kgauge_f16 {
  unsigned short bits;

  kgauge_f16() = default;
  kgauge_f16(float value)
      : bits(static_cast<unsigned short>(kg::encode_narrow(kg::float_format(kg::DType::F16), value))) {}
  operator float() const { return static_cast<float>(kg::decode_narrow(kg::float_format(kg::DType::F16), bits)); }
};
#endif

template <>
inline constexpr bool kgauge::kIsFloat<const kgauge_f16> = true;
template <>
inline constexpr bool kgauge::kIsFloat<const kgauge_bf16> = true;
template <kg::DType Type>
inline constexpr bool kgauge::kIsFloat<const kgauge_f8<Type>> = true;
