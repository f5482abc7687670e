// Arithmetic on an fp64 value together with the error that a sound kernel can have in it. docs/bounds.md derives it.
#pragma once

#include "base/portable/elements.h"
#include "base/portable/integers.h"

namespace kg {

// `e` is a scale of error in which one rounding of v counts u|v|. The bound is kSafety times it.
struct Bounded {
  double v, e;
};

// Independent roundings add as a root of squares. Four times that scale is more than nine standard deviations.
constexpr double kSafety = 4;

// The arithmetic that a kernel is held to. All zeros means exact.
struct Rounding {
  double unit;         // u of elementwise operations
  double tiny;         // what an underflow, or a flush to zero, may lose
  double sum_unit;     // u of accumulators
  double sum_factor;   // a sum of n terms grows by sum_factor * sqrt(n) * sum_unit
  double correlated;   // 1 if terms may repeat, so that a sum's roundings all lean one way; otherwise 0
  double chain;        // the most terms that a sound kernel adds one after another
  double scalar_unit;  // u of the numbers that a kernel is handed
  double huge;         // if not 0, a result beyond this overflows in the kernel, and nothing is known of it
  double exact_bits;   // if not 0, an operation on numbers this short cannot round
  double wave_error;   // the absolute error of sin and cos under fast math
  double f16_tiny;     // an f16 input below this may be read as zero
};

// For what leads only to a step, such as floor() or an integer output, where the least error costs a whole step. Two
// bits are spare, so that a kernel may regroup.
KG_FUNCTION Rounding tightened(Rounding r) {
  r.exact_bits = r.unit > 0 ? 1021.0 - double(bits_of(r.unit) >> 52) : 0;
  return r;
}

KG_FUNCTION bool is_whole(double x) { return KG_MATH(rint)(x) == x; }
KG_FUNCTION bool has_at_most(double bits, double x) { return bits_of(x) << (11 + int(bits)) == 0; }
KG_FUNCTION bool is_short(Bounded a, const Rounding& r) {
  return r.exact_bits > 0 && a.e == 0 && is_finite(a.v) && has_at_most(r.exact_bits, a.v) &&
         (a.v == 0 || magnitude(a.v) > r.tiny * power_of_two(int(r.exact_bits) + 2));
}
KG_FUNCTION bool is_power_of_two(Bounded a, const Rounding& r) { return is_short(a, r) && has_at_most(1, a.v); }

// An error that cannot be known allows any number. NaN and infinities must be matched exactly, unless they are in
// `doubt`: then they are the reference's own accident, and allow anything at all.
KG_FUNCTION Bounded settle(double v, double e, bool doubt = false) {
  return {v, !is_finite(v) ? (doubt ? infinity() : 0) : is_nan(e) ? infinity() : e};
}
KG_FUNCTION bool is_unknown(Bounded a) { return a.e == infinity(); }
// The doubt of an operation that is finite for all finite operands, and so has overflowed if it is not.
KG_FUNCTION bool overflowed(Bounded a, Bounded b = {}) {
  return is_unknown(a) || is_unknown(b) || (is_finite(a.v) && is_finite(b.v));
}
// The doubt of one that is undefined from zero on.
KG_FUNCTION bool may_be_zero(Bounded a) { return is_unknown(a) || (a.e > 0 && magnitude(a.v) <= kSafety * a.e); }

KG_FUNCTION Bounded within_range(Bounded a, const Rounding& r) {
  return r.huge > 0 && is_finite(a.v) && magnitude(a.v) > r.huge ? Bounded{a.v * infinity(), infinity()} : a;
}
// A result whose own operation is worth `roundings` roundings.
KG_FUNCTION Bounded result(double v, double e, double roundings, const Rounding& r, bool doubt) {
  return within_range(settle(v, e + (v == 0 ? 0 : roundings * r.unit * magnitude(v)) + r.tiny, doubt), r);
}

KG_FUNCTION Bounded exact(i64 v) { return {double(v), 0}; }
KG_FUNCTION Bounded exact_u64(i64 bits) { return {double(u64(bits)), 0}; }
// The kernel may work the number out from scalars: `carried` is how far it moves for a relative change of 1 in each.
KG_FUNCTION Bounded constant(double v, double carried, const Rounding& r) {
  const double narrowed = double(float(v));
  // However its digits are cut, the largest f32 is meant.
  if (magnitude(narrowed) == largest_finite(float_format(DType::F32)) && r.unit >= power_of_two(-24))
    return {narrowed, 0};
  return settle(v, larger(narrowed == v ? 0 : 2 * r.unit * magnitude(v), r.scalar_unit * carried));
}
// `unit` is not zero where the kernel works in a type narrower than the input's, nor `half_step` where it quantises.
KG_FUNCTION Bounded input(double v, double unit, double half_step, const Rounding& r) {
  return settle(v, (magnitude(v) < r.tiny ? magnitude(v) : unit * magnitude(v)) + (v != 0 ? half_step : 0));
}
KG_FUNCTION Bounded input_f16(double v, double unit, double half_step, const Rounding& r) {
  return input(v, magnitude(v) < r.f16_tiny ? 1 : unit, half_step, r);
}
KG_FUNCTION Bounded rounded(Bounded a, double unit, double tiny, double largest, const Rounding& r) {
  if (r.huge > 0 && is_finite(a.v) && magnitude(a.v) > largest) return {a.v * infinity(), infinity()};
  return settle(a.v, a.e + unit * magnitude(a.v) + tiny, is_unknown(a));
}
// A scale that has been cast to a short type is read back as it is.
KG_FUNCTION Bounded rounded_to(DType type, Bounded a, double unit, double tiny, double largest, const Rounding& r) {
  return is_minifloat(type) && a.e == 0 && nearest_in(type, a.v) == a.v ? a : rounded(a, unit, tiny, largest, r);
}

KG_FUNCTION Bounded negate(Bounded a) { return {-a.v, a.e}; }
KG_FUNCTION Bounded absolute(Bounded a) { return {magnitude(a.v), a.e}; }

// The rounding is charged on both operands and not on the result, so that a kernel may distribute and regroup. A
// kernel may also start a sum from the value that the formula adds to it: `terms` is the length of such a sum.
KG_FUNCTION Bounded add(Bounded a, Bounded b, const Rounding& r, i64 a_terms = 0, i64 b_terms = 0) {
  const double v = a.v + b.v;
  if (is_short(a, r) && is_short(b, r) && is_short({v, 0}, r)) return {v, 0};
  const double carried = root(smaller(double(a_terms), r.chain)) * magnitude(b.v) +
                         root(smaller(double(b_terms), r.chain)) * magnitude(a.v);
  return settle(v, a.e + b.e + r.unit * (magnitude(a.v) + magnitude(b.v)) + r.sum_unit * r.sum_factor * carried,
                overflowed(a, b));
}

KG_FUNCTION Bounded multiply(Bounded a, Bounded b, const Rounding& r) {
  const double v = a.v * b.v;
  if (is_short(a, r) && is_short(b, r) && is_short({v, 0}, r)) return {v, 0};
  return result(v, magnitude(a.v) * b.e + magnitude(b.v) * a.e + kSafety * a.e * b.e, 1, r, overflowed(a, b));
}

// Kernels multiply by the reciprocal, which is exact only for a power of two.
KG_FUNCTION Bounded divide(Bounded a, Bounded b, const Rounding& r) {
  const double v = a.v / b.v;
  if (is_short(a, r) && is_power_of_two(b, r) && is_short({v, 0}, r)) return {v, 0};
  return result(v, (a.e + magnitude(v) * b.e) / larger(magnitude(b.v) - kSafety * b.e, 0.0), 2, r,
                b.v == 0 ? is_unknown(a) || b.e > 0 : overflowed(a, b));
}

// A division that a kernel does on integers, if that is what these are.
KG_FUNCTION bool are_integers(Bounded a, Bounded b) {
  return a.e == 0 && b.e == 0 && is_whole(a.v) && is_whole(b.v) && is_finite(a.v / b.v);
}
KG_FUNCTION Bounded quotient(Bounded a, Bounded b, const Rounding& r) {
  return r.exact_bits > 0 && are_integers(a, b) ? Bounded{a.v / b.v, 0} : divide(a, b, r);
}

KG_FUNCTION Bounded power(Bounded a, int exponent, const Rounding& r) {
  Bounded product = exponent == 0 ? exact(1) : a;
  for (int i = 1; i < exponent; ++i) product = multiply(product, a, r);
  return product;
}

// NaN wins, as in NumPy and PyTorch. The result has the very bits of the winner only if no kernel can pick the other.
KG_FUNCTION Bounded maximum(Bounded a, Bounded b) {
  const bool doubt = is_unknown(a) || is_unknown(b);
  if (is_nan(a.v) || is_nan(b.v)) return settle(not_a_number(), 0, doubt);
  const Bounded high = a.v >= b.v ? a : b, low = a.v >= b.v ? b : a;
  const double reach = low.e - (high.v - low.v) / kSafety;
  if (doubt || !(reach > -high.e)) return {high.v, doubt ? infinity() : high.e};
  return {high.v, larger(reach, high.e) * (1 + power_of_two(-40))};
}
KG_FUNCTION Bounded minimum(Bounded a, Bounded b) { return negate(maximum(negate(a), negate(b))); }

// The outcome of comparing a with b, which is uncertain by 1 if their errors could change it. Where one is the maximum
// or the minimum `of_the_other` and its fellows, the winner has that same error in the kernel too.
KG_FUNCTION Bounded decided(bool outcome, Bounded a, Bounded b, bool of_the_other) {
  const double reach = kSafety * (a.e + b.e);
  const bool same = of_the_other && a.v == b.v && a.e == b.e;
  const bool uncertain = reach == infinity() || (reach > 0 && magnitude(a.v - b.v) <= reach && !same);
  return {outcome ? 1.0 : 0.0, uncertain ? 1 / kSafety : 0};
}
#define KG_COMPARISON(name, sign)                                             \
  KG_FUNCTION Bounded name(Bounded a, Bounded b, bool of_the_other = false) { \
    return decided(a.v sign b.v, a, b, of_the_other);                         \
  }
KG_COMPARISON(less, <)
KG_COMPARISON(less_equal, <=)
KG_COMPARISON(greater, >)
KG_COMPARISON(greater_equal, >=)
KG_COMPARISON(equal, ==)
KG_COMPARISON(not_equal, !=)

// Only the chosen branch is evaluated, unless a sound kernel could choose the other.
template <typename Yes, typename No>
KG_FUNCTION Bounded where(Bounded condition, Yes yes, No no) {
  const Bounded holds = not_equal(condition, exact(0));
  if (holds.e == 0) return holds.v != 0 ? yes() : no();
  const Bounded a = yes(), b = no();
  return settle(holds.v != 0 ? a.v : b.v, larger(a.e, b.e) + magnitude(a.v - b.v) / kSafety, a.v != b.v);
}

}  // namespace kg
