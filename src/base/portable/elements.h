// Reads and writes single elements of every plain dtype, with the same rounding on every device.
#pragma once

#include "base/portable/dialect.h"

namespace kg {

// clang-format off
enum class DType : int {
  F64, F32, F16, BF16, F8E4M3, F8E5M2,
  I8, U8, I16, I32, U32, I64, Bool,
  Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, IQ4_NL, MXFP4, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ2_XXS,
};
// clang-format on

KG_FUNCTION bool is_float(DType type) { return type <= DType::F8E5M2; }
KG_FUNCTION bool is_block(DType type) { return type >= DType::Q4_0; }
KG_FUNCTION bool is_integer(DType type) { return !is_float(type) && !is_block(type); }

struct FloatFormat {
  int exponent_bits, mantissa_bits;
  bool has_infinity;  // f8e4m3 has none: its top exponent holds numbers, and one NaN
};

KG_FUNCTION FloatFormat float_format(DType type) {
  switch (type) {
    case DType::F64: return {11, 52, true};
    case DType::F16: return {5, 10, true};
    case DType::BF16: return {8, 7, true};
    case DType::F8E4M3: return {4, 3, false};
    case DType::F8E5M2: return {5, 2, true};
    default: return {8, 23, true};
  }
}

// The exponent of the smallest normal number.
KG_FUNCTION int least_exponent(FloatFormat f) { return 2 - (1 << (f.exponent_bits - 1)); }

KG_FUNCTION double largest_finite(FloatFormat f) {
  const double step = power_of_two(-f.mantissa_bits);
  const int top = 1 - least_exponent(f);
  return f.has_infinity ? (2 - step) * power_of_two(top) : (2 - 2 * step) * power_of_two(top + 1);
}

// The exponent of x, or the format's least where x would be subnormal.
KG_FUNCTION int exponent_in(FloatFormat f, double x) {
  return larger(int((bits_of(x) >> 52) & 0x7FF) - 1023, least_exponent(f));
}

// The gap between the format's numbers around x.
KG_FUNCTION double unit_in_last_place(FloatFormat f, double x) {
  return power_of_two(exponent_in(f, x)) * power_of_two(-f.mantissa_bits);
}

KG_FUNCTION double decode_narrow(FloatFormat f, u32 bits) {
  const u32 top = (1U << f.exponent_bits) - 1, one = 1U << f.mantissa_bits;
  const u32 exponent = (bits >> f.mantissa_bits) & top, mantissa = bits & (one - 1);
  const u64 sign = u64((bits >> (f.exponent_bits + f.mantissa_bits)) & 1) << 63;
  double value = exponent == 0
                     ? mantissa * power_of_two(least_exponent(f) - f.mantissa_bits)
                     : (one + mantissa) * power_of_two(int(exponent) - 1 + least_exponent(f) - f.mantissa_bits);
  if (exponent == top && f.has_infinity) value = mantissa == 0 ? infinity() : not_a_number();
  if (exponent == top && mantissa == one - 1) value = not_a_number();
  return from_bits(bits_of(value) | sign);
}

// Rounds to nearest, ties to even. Overflow gives infinity, or the largest number where the format has none.
KG_FUNCTION u32 encode_narrow(FloatFormat f, double x) {
  const u32 sign_bit = 1U << (f.exponent_bits + f.mantissa_bits);
  if (is_nan(x)) return sign_bit - 1;
  const u32 limit = f.has_infinity ? sign_bit - (1U << f.mantissa_bits) : sign_bit - 2;
  const double size = smaller(magnitude(x), 2 * largest_finite(f));
  const int exponent = exponent_in(f, size);
  const u32 steps = u32(KG_MATH(rint)(size * power_of_two(f.mantissa_bits - exponent)));
  const u32 code = (u32(exponent - least_exponent(f)) << f.mantissa_bits) + steps;
  return (bits_of(x) >> 63 != 0 ? sign_bit : 0) | smaller(code, limit);
}

KG_FUNCTION i64 load_integer(DType type, const void* data, i64 i) {
  switch (type) {
    case DType::I8: return static_cast<const i8*>(data)[i];  // NOLINT(bugprone-signed-char-misuse)
    case DType::I16: return static_cast<const i16*>(data)[i];
    case DType::I32: return static_cast<const i32*>(data)[i];
    case DType::U32: return static_cast<const u32*>(data)[i];
    case DType::I64: return static_cast<const i64*>(data)[i];
    default: return static_cast<const u8*>(data)[i];
  }
}

// Wraps, as a C cast does.
KG_FUNCTION void store_integer(DType type, void* data, i64 i, i64 value) {
  switch (type) {
    case DType::I16: static_cast<u16*>(data)[i] = u16(value); break;
    case DType::I32:
    case DType::U32: static_cast<u32*>(data)[i] = u32(value); break;
    case DType::I64: static_cast<i64*>(data)[i] = value; break;
    case DType::Bool: static_cast<u8*>(data)[i] = value != 0 ? 1 : 0; break;
    default: static_cast<u8*>(data)[i] = u8(value);
  }
}

KG_FUNCTION i64 lowest_integer(DType type) {
  switch (type) {
    case DType::I8: return -128;
    case DType::I16: return -32768;
    case DType::I32: return -2147483648LL;
    case DType::I64: return -9223372036854775807LL - 1;
    default: return 0;
  }
}

KG_FUNCTION i64 highest_integer(DType type) {
  switch (type) {
    case DType::Bool: return 1;
    case DType::U8: return 255;
    case DType::U32: return 4294967295LL;
    default: return -(lowest_integer(type) + 1);
  }
}

// What a tensor of this integer type holds after a C cast of `value`.
KG_FUNCTION i64 wrap_integer(DType type, i64 value) {
  if (type == DType::I64) return value;
  if (type == DType::Bool) return value != 0 ? 1 : 0;
  const u64 lowest = u64(lowest_integer(type));
  return i64(((u64(value) - lowest) & (u64(highest_integer(type)) - lowest)) + lowest);
}

KG_FUNCTION double load(DType type, const void* data, i64 i) {
  switch (type) {
    case DType::F64: return static_cast<const double*>(data)[i];
    case DType::F32: return static_cast<const float*>(data)[i];
    case DType::F16: return decode_narrow(float_format(DType::F16), static_cast<const u16*>(data)[i]);
    case DType::BF16: return decode_narrow(float_format(DType::BF16), static_cast<const u16*>(data)[i]);
    case DType::F8E4M3:
    case DType::F8E5M2: return decode_narrow(float_format(type), static_cast<const u8*>(data)[i]);
    default: return double(load_integer(type, data, i));
  }
}

// Rounds to nearest. Integers saturate.
KG_FUNCTION void store(DType type, void* data, i64 i, double value) {
  switch (type) {
    case DType::F64: static_cast<double*>(data)[i] = value; break;
    case DType::F32: static_cast<float*>(data)[i] = float(value); break;
    case DType::F16: static_cast<u16*>(data)[i] = u16(encode_narrow(float_format(DType::F16), value)); break;
    case DType::BF16: static_cast<u16*>(data)[i] = u16(encode_narrow(float_format(DType::BF16), value)); break;
    case DType::F8E4M3:
    case DType::F8E5M2: static_cast<u8*>(data)[i] = u8(encode_narrow(float_format(type), value)); break;
    default: {
      const i64 low = lowest_integer(type), high = highest_integer(type);
      const double whole = is_nan(value) ? 0 : KG_MATH(rint)(value);
      store_integer(type, data, i, whole <= double(low) ? low : whole >= double(high) ? high : i64(whole));
    }
  }
}

}  // namespace kg
