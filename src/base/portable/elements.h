// Reads and writes single elements of every plain dtype, with the same rounding on every device.
#pragma once

#include "base/portable/dtypes.h"

namespace kg {

KG_FUNCTION bool has_infinity(FloatFormat f) { return f.specials == Specials::Ieee; }

// The exponent of the smallest normal number.
KG_FUNCTION int least_exponent(FloatFormat f) {
  return (f.specials == Specials::PowerOfTwo ? 1 : 2) - (1 << (f.exponent_bits - 1));
}

KG_FUNCTION double largest_finite(FloatFormat f) {
  const double step = power_of_two(-f.mantissa_bits);
  const int top = (1 << (f.exponent_bits - 1)) - 1;
  if (f.specials == Specials::OneNan) return (2 - 2 * step) * power_of_two(top + 1);
  return (2 - step) * power_of_two(f.specials == Specials::Finite ? top + 1 : top);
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
  if (f.specials == Specials::PowerOfTwo)
    return exponent == top ? not_a_number() : power_of_two(int(exponent) + least_exponent(f));
  const u64 sign = u64((bits >> (f.exponent_bits + f.mantissa_bits)) & 1) << 63;
  double value = exponent == 0
                     ? mantissa * power_of_two(least_exponent(f) - f.mantissa_bits)
                     : (one + mantissa) * power_of_two(int(exponent) - 1 + least_exponent(f) - f.mantissa_bits);
  if (exponent == top && has_infinity(f)) value = mantissa == 0 ? infinity() : not_a_number();
  if (exponent == top && mantissa == one - 1 && f.specials != Specials::Finite) value = not_a_number();
  return from_bits(bits_of(value) | sign);
}

// Rounds to nearest, ties to even. Overflow gives infinity, or the largest number where the format has none.
KG_FUNCTION u32 encode_narrow(FloatFormat f, double x) {
  const u32 sign_bit = 1U << (f.exponent_bits + f.mantissa_bits);
  if (is_nan(x) || (f.specials == Specials::PowerOfTwo && x < 0)) return sign_bit - 1;
  const u32 limit = sign_bit - (has_infinity(f) ? 1U << f.mantissa_bits : f.specials == Specials::Finite ? 1 : 2);
  const double size = smaller(magnitude(x), 2 * largest_finite(f));
  const int exponent = exponent_in(f, size);
  const u32 steps = u32(KG_MATH(rint)(size * power_of_two(f.mantissa_bits - exponent)));
  const u32 code = (u32(exponent - least_exponent(f)) << f.mantissa_bits) + steps;
  // With no zero, the first code is the least number.
  if (f.specials == Specials::PowerOfTwo) return smaller(larger(code, 1U) - 1, limit);
  return (bits_of(x) >> 63 != 0 ? sign_bit : 0) | smaller(code, limit);
}

// Values of four bits lie two to a byte, the even one in the low nibble.
KG_FUNCTION u64 load_bits(int bits, const void* data, i64 i) {
  switch (bits) {
    case 4: return static_cast<const u8*>(data)[i >> 1] >> (i & 1) * 4 & 15;
    case 8: return static_cast<const u8*>(data)[i];
    case 16: return static_cast<const u16*>(data)[i];
    case 32: return static_cast<const u32*>(data)[i];
    default: return static_cast<const u64*>(data)[i];
  }
}

// Both values of a byte must be stored by the same lane.
KG_FUNCTION void store_bits(int bits, void* data, i64 i, u64 value) {
  switch (bits) {
    case 4: {
      u8& pair = static_cast<u8*>(data)[i >> 1];
      pair = u8((i & 1) != 0 ? (pair & 15) | value << 4 : (pair & 0xF0) | (value & 15));
      break;
    }
    case 8: static_cast<u8*>(data)[i] = u8(value); break;
    case 16: static_cast<u16*>(data)[i] = u16(value); break;
    case 32: static_cast<u32*>(data)[i] = u32(value); break;
    default: static_cast<u64*>(data)[i] = value;
  }
}

KG_FUNCTION i64 low_bits(DType type, u64 value) {
  const int spare = 64 - bits_in(type);
  return is_signed(type) ? i64(value << spare) >> spare : i64(value << spare >> spare);
}

// What a tensor of this integer type holds after a C cast of `value`. A u64 is kept as its bits.
KG_FUNCTION i64 wrap_integer(DType type, i64 value) {
  return type == DType::Bool ? i64(value != 0) : low_bits(type, u64(value));
}

KG_FUNCTION i64 load_integer(DType type, const void* data, i64 i) {
  return low_bits(type, load_bits(bits_in(type), data, i));
}

// Wraps, as a C cast does.
KG_FUNCTION void store_integer(DType type, void* data, i64 i, i64 value) {
  store_bits(bits_in(type), data, i, u64(wrap_integer(type, value)));
}

KG_FUNCTION i64 lowest_integer(DType type) { return is_signed(type) ? i64(~0ULL << (bits_in(type) - 1)) : 0; }
KG_FUNCTION u64 highest_integer(DType type) {
  return type == DType::Bool ? 1 : ~0ULL >> (64 - bits_in(type) + (is_signed(type) ? 1 : 0));
}

KG_FUNCTION double integer_value(DType type, i64 bits) { return type == DType::U64 ? double(u64(bits)) : double(bits); }

KG_FUNCTION double load(DType type, const void* data, i64 i) {
  if (type == DType::F32) return static_cast<const float*>(data)[i];
  if (type == DType::F64) return static_cast<const double*>(data)[i];
  if (is_float(type)) return decode_narrow(float_format(type), u32(load_bits(bits_in(type), data, i)));
  return integer_value(type, load_integer(type, data, i));
}

// Rounds to nearest. Integers saturate.
KG_FUNCTION void store(DType type, void* data, i64 i, double value) {
  if (type == DType::F32) {
    static_cast<float*>(data)[i] = float(value);
  } else if (type == DType::F64) {
    static_cast<double*>(data)[i] = value;
  } else if (is_float(type)) {
    store_bits(bits_in(type), data, i, encode_narrow(float_format(type), value));
  } else {
    const double whole = is_nan(value) ? 0 : larger(KG_MATH(rint)(value), double(lowest_integer(type)));
    const u64 high = highest_integer(type);
    store_bits(bits_in(type), data, i, whole >= double(high) ? high : whole < 0 ? u64(i64(whole)) : u64(whole));
  }
}

// The type's nearest value, as the hardware's conversions give it: integers and floats of 8 bits or fewer saturate.
KG_FUNCTION double nearest_in(DType type, double x) {
  if (type == DType::F64) return x;
  if (type == DType::F32) return double(float(x));
  if (is_integer(type))
    return is_nan(x) ? 0
                     : smaller(larger(KG_MATH(rint)(x), double(lowest_integer(type))), double(highest_integer(type)));
  const FloatFormat f = float_format(type);
  if (is_minifloat(type) && magnitude(x) > largest_finite(f)) x = x < 0 ? -largest_finite(f) : largest_finite(f);
  return decode_narrow(f, encode_narrow(f, x));
}

}  // namespace kg
