// Arithmetic on 64-bit integers that is defined for all operands.
#pragma once

#include "base/portable/dialect.h"

namespace kg {

// Integers wrap, and a division by zero gives zero.
KG_FUNCTION i64 add(i64 a, i64 b) { return i64(u64(a) + u64(b)); }
KG_FUNCTION i64 multiply(i64 a, i64 b) { return i64(u64(a) * u64(b)); }
KG_FUNCTION i64 negate(i64 a) { return i64(0 - u64(a)); }
KG_FUNCTION i64 absolute(i64 a) { return a < 0 ? negate(a) : a; }
KG_FUNCTION i64 maximum(i64 a, i64 b) { return larger(a, b); }
KG_FUNCTION i64 minimum(i64 a, i64 b) { return smaller(a, b); }
KG_FUNCTION i64 floor_divide(i64 a, i64 b) {
  if (b == 0 || b == -1) return multiply(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
KG_FUNCTION i64 modulo(i64 a, i64 b) { return b == 0 ? 0 : add(a, negate(multiply(b, floor_divide(a, b)))); }
KG_FUNCTION i64 power(i64 a, int exponent) {
  i64 product = 1;
  for (int i = 0; i < exponent; ++i) product = multiply(product, a);
  return product;
}

KG_FUNCTION i64 bit_and(i64 a, i64 b) { return a & b; }
KG_FUNCTION i64 bit_or(i64 a, i64 b) { return a | b; }
KG_FUNCTION i64 bit_xor(i64 a, i64 b) { return a ^ b; }
KG_FUNCTION i64 shift_left(i64 a, i64 b) { return u64(b) < 64 ? i64(u64(a) << b) : 0; }
KG_FUNCTION i64 shift_right(i64 a, i64 b) { return a >> (u64(b) < 64 ? b : 63); }

// The same for a u64, which is kept as its bits. With the top bit flipped, those compare as signed numbers do.
KG_FUNCTION i64 flipped(i64 a) { return i64(u64(a) ^ 1ULL << 63); }
KG_FUNCTION i64 maximum_u64(i64 a, i64 b) { return i64(larger(u64(a), u64(b))); }
KG_FUNCTION i64 minimum_u64(i64 a, i64 b) { return i64(smaller(u64(a), u64(b))); }
KG_FUNCTION i64 absolute_u64(i64 a) { return a; }
KG_FUNCTION i64 floor_divide_u64(i64 a, i64 b) { return b == 0 ? 0 : i64(u64(a) / u64(b)); }
KG_FUNCTION i64 modulo_u64(i64 a, i64 b) { return b == 0 ? 0 : i64(u64(a) % u64(b)); }
KG_FUNCTION i64 shift_right_u64(i64 a, i64 b) { return u64(b) < 64 ? i64(u64(a) >> b) : 0; }

}  // namespace kg
