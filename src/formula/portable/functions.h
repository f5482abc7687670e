// The functions of formulas, each with the error that a sound kernel can have in it.
#pragma once

#include "formula/portable/bounded.h"

namespace kg {

// The roundings allowed to each function are those of the GPUs' fast intrinsics.
KG_FUNCTION Bounded fn_exp(Bounded a, const Rounding& r) {
  const double v = KG_MATH(exp)(a.v), spread = kSafety * a.e;
  const double e = spread < 0.5 ? v * a.e * (1 + spread) : (KG_MATH(exp)(a.v + spread) - v) / kSafety;
  return result(v, e, 2 + magnitude(a.v), r, overflowed(a));
}

KG_FUNCTION Bounded fn_exp2(Bounded a, const Rounding& r) {
  const double v = KG_MATH(exp2)(a.v);
  // The scale of a quantiser, which every kernel gets exactly.
  if (a.e == 0 && is_whole(a.v) && v > r.tiny) return within_range(settle(v, 0, overflowed(a)), r);
  constexpr double kLog2 = 0.6931471805599453;
  const Bounded natural = fn_exp({a.v * kLog2, a.e * kLog2}, r);
  return is_finite(natural.v) ? Bounded{v, natural.e} : natural;
}

// These two are for keeping a small result accurate, so unlike exp(a) - 1 and log(1 + a) they get no absolute error.
KG_FUNCTION Bounded fn_expm1(Bounded a, const Rounding& r) {
  return result(KG_MATH(expm1)(a.v), a.e == 0 ? 0 : fn_exp(a, Rounding{}).e, 3 + larger(a.v, 0.0), r, overflowed(a));
}
KG_FUNCTION Bounded fn_log1p(Bounded a, const Rounding& r) {
  return result(KG_MATH(log1p)(a.v), a.e / larger(1 + a.v - kSafety * a.e, 0.0), 3, r, may_be_zero({1 + a.v, a.e}));
}

KG_FUNCTION Bounded fn_log(Bounded a, const Rounding& r) {
  return result(KG_MATH(log)(a.v), a.e / larger(a.v - kSafety * a.e, 0.0) + 3 * r.unit, 2, r, may_be_zero(a));
}

KG_FUNCTION Bounded fn_log2(Bounded a, const Rounding& r) { return multiply(fn_log(a, r), {1.4426950408889634, 0}, r); }

KG_FUNCTION Bounded fn_sqrt(Bounded a, const Rounding& r) {
  const double v = root(a.v);
  return result(v, a.e == 0 ? 0 : smaller(a.e / (v + root(larger(a.v - kSafety * a.e, 0.0))), root(a.e / kSafety)), 2,
                r, may_be_zero(a));
}

KG_FUNCTION Bounded fn_rsqrt(Bounded a, const Rounding& r) { return divide(exact(1), fn_sqrt(a, r), r); }

// GPUs compute this as exp2(b * log2(a)).
KG_FUNCTION Bounded power(Bounded a, Bounded b, const Rounding& r) {
  constexpr double kHighestExact = 63;
  if (r.exact_bits > 0 && are_integers(b, a) && b.v >= 0 && b.v <= kHighestExact) {
    double product = 1;
    for (int i = 0; i < int(b.v); ++i) product *= a.v;
    if (magnitude(product) <= power_of_two(53)) return {product, 0};
  }
  const double v = KG_MATH(pow)(a.v, b.v);
  if (a.v == 0) return result(v, b.v > 0 ? KG_MATH(pow)(kSafety * a.e, b.v) / kSafety : 0, 1, r, a.e > 0);
  const bool doubt = is_nan(v) ? may_be_zero(a) || is_unknown(b) : overflowed(a, b);
  return within_range(settle(v, fn_exp(multiply(b, fn_log(absolute(a), r), r), r).e, doubt), r);
}

// These are often formed as a difference from 1, so their own error is absolute. `slope` is taken at the end of the
// argument's range that is nearest to zero, where it is steepest.
KG_FUNCTION double nearest_to_zero(Bounded a) { return larger(magnitude(a.v) - kSafety * a.e, 0.0); }
KG_FUNCTION Bounded saturating(double v, double slope, Bounded a, double absolute_roundings, const Rounding& r) {
  return result(v, slope * a.e + absolute_roundings * r.unit, 2, r, is_unknown(a));
}
KG_FUNCTION Bounded fn_tanh(Bounded a, const Rounding& r) {
  return saturating(KG_MATH(tanh)(a.v), smaller(4 * KG_MATH(exp)(-2 * nearest_to_zero(a)), 1.0), a, 3, r);
}
KG_FUNCTION Bounded fn_erf(Bounded a, const Rounding& r) {
  const double x = nearest_to_zero(a);
  return saturating(KG_MATH(erf)(a.v), 1.13 * KG_MATH(exp)(-x * x), a, 3, r);
}
KG_FUNCTION Bounded fn_sigmoid(Bounded a, const Rounding& r) {
  return saturating(1 / (1 + KG_MATH(exp)(-a.v)), smaller(KG_MATH(exp)(-nearest_to_zero(a)), 0.25), a, 1, r);
}
KG_FUNCTION Bounded fn_softplus(Bounded a, const Rounding& r) {
  const double v = larger(a.v, 0.0) + KG_MATH(log1p)(KG_MATH(exp)(-magnitude(a.v)));
  return saturating(v, smaller(KG_MATH(exp)(a.v + kSafety * a.e), 1.0), a, 3, r);
}
// Across the negative axis the angle jumps by a whole turn.
KG_FUNCTION Bounded fn_atan2(Bounded y, Bounded x, const Rounding& r) {
  constexpr double kTurn = 6.283185307179586;
  const double v = KG_MATH(atan2)(y.v, x.v), radius = KG_MATH(hypot)(y.v, x.v) - kSafety * (y.e + x.e);
  if (y.e == 0 && x.e == 0) return result(v, 0, 4, r, false);
  const bool jumps = !(radius > 0) || (x.v < 0 && may_be_zero(y));
  return result(v, jumps ? kTurn / kSafety : (magnitude(x.v) * y.e + magnitude(y.v) * x.e) / radius / radius, 4, r,
                is_unknown(y) || is_unknown(x));
}
KG_FUNCTION Bounded wave(double v, Bounded a, const Rounding& r) {
  return saturating(v, 1, {a.v, a.e + r.wave_error}, 3 + magnitude(a.v), r);
}
KG_FUNCTION Bounded fn_sin(Bounded a, const Rounding& r) { return wave(KG_MATH(sin)(a.v), a, r); }
KG_FUNCTION Bounded fn_cos(Bounded a, const Rounding& r) { return wave(KG_MATH(cos)(a.v), a, r); }

// A step function's result is uncertain by a whole step where its argument may lie on either side of one.
template <typename Step>
KG_FUNCTION Bounded stepped(Bounded a, Step step) {
  const double v = step(a.v);
  return settle(v, larger(step(a.v + kSafety * a.e) - v, v - step(a.v - kSafety * a.e)) / kSafety, is_unknown(a));
}
KG_FUNCTION Bounded fn_floor(Bounded a, const Rounding& /*unused*/) {
  return stepped(a, [](double x) { return KG_MATH(floor)(x); });
}
KG_FUNCTION Bounded fn_ceil(Bounded a, const Rounding& /*unused*/) {
  return stepped(a, [](double x) { return KG_MATH(ceil)(x); });
}
KG_FUNCTION Bounded fn_trunc(Bounded a, const Rounding& /*unused*/) {
  return stepped(a, [](double x) { return KG_MATH(trunc)(x); });
}
// Kernels break ties both ways, so a tie is always uncertain.
KG_FUNCTION Bounded fn_round(Bounded a, const Rounding& /*unused*/) {
  return stepped({a.v, a.e + magnitude(a.v) * power_of_two(-52)}, [](double x) { return KG_MATH(rint)(x); });
}

// The slope of a kink, where kernels take either side's.
KG_FUNCTION Bounded fn_heaviside(Bounded a, const Rounding& /*unused*/) {
  const double v = is_nan(a.v) ? a.v : a.v == 0 ? 0.5 : a.v > 0 ? 1 : 0;
  return settle(v, magnitude(a.v) <= kSafety * a.e ? 1 / kSafety : 0, is_unknown(a));
}
KG_FUNCTION Bounded cast(DType type, Bounded a) {
  const Bounded nearest = stepped(a, [type](double x) { return nearest_in(type, x); });
  return is_unknown(a) ? settle(nearest.v, infinity(), true) : nearest;
}

// Nothing is known of the bits of a whole number that may be its neighbour.
template <typename Operation>
KG_FUNCTION Bounded on_bits(Bounded a, Bounded b, Operation operation) {
  const bool fits = magnitude(a.v) < power_of_two(63) && magnitude(b.v) < power_of_two(63);
  return {fits ? double(operation(i64(a.v), i64(b.v))) : 0, fits && a.e == 0 && b.e == 0 ? 0 : infinity()};
}

// `rounding` is that of the result, which is exact if it is a whole number.
KG_FUNCTION Bounded modulo(Bounded a, Bounded b, const Rounding& r, const Rounding& rounding) {
  if (are_integers(a, b)) return {a.v - b.v * KG_MATH(floor)(a.v / b.v), 0};
  return add(a, negate(multiply(b, fn_floor(divide(a, b, tightened(r)), r), rounding)), rounding);
}

}  // namespace kg
