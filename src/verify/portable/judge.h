// Judges one element of a kernel's output against the reference.
#pragma once

#include "verify/portable/bytes.h"

namespace kg {

struct Accuracy {
  enum Way : int { Default, Nearest, Truncate, Stochastic };  // as kgauge::OutputRounding
  DType dtype;
  bool exact_integers;  // the expected values are stored as integers
  bool user_set;
  // On an added fill, an element is not judged if its type cannot hold it, and may overflow if it is ill conditioned.
  bool lenient;
  double rtol, atol;
  Way rounding;
  double slack;  // each scale of error is 1 + slack times what the reference says
  bool packed;
  bool flushes_f16;
};

// A packed element is the value as a double, whose last 16 bits are the top ones of its scale of error as a float.
KG_FUNCTION Bounded expected_at(const Accuracy& accuracy, const void* all, i64 i) {
  if (!accuracy.packed) return static_cast<const Bounded*>(all)[i];
  const u64 bits = static_cast<const u64*>(all)[i];
  return {from_bits(bits >> 16 << 16), decode_narrow(float_format(DType::BF16), u32(bits & 0xFFFF))};
}

struct Judgement {
  double got, expected, bound;
  double error;  // infinite if a NaN or an infinity does not match
};

// One for the conversion, which may truncate, and one for a second rounding to the output's type.
constexpr double kOutputUlps = 2;

// With a bound beyond this share of its value, an element is ill conditioned.
constexpr double kWellConditioned = 0.1;

// What the conversion to the output's type may add to the error.
KG_FUNCTION double conversion_bound(const Accuracy& accuracy, Bounded expected) {
  const FloatFormat format = float_format(accuracy.dtype);
  const double ulp = unit_in_last_place(format, expected.v);
  const double flushed = format.exponent_bits >= 8 || (accuracy.flushes_f16 && accuracy.dtype == DType::F16)
                             ? power_of_two(least_exponent(format))
                             : 0;
  if (expected.e == 0 && is_whole(expected.v / ulp) && (expected.v == 0 || magnitude(expected.v) >= flushed)) return 0;
  // A value may pass through bf16 on its way to 8 bits.
  if (format.mantissa_bits <= 1 && accuracy.rounding <= Accuracy::Nearest) {
    // Below a power of two the gaps are half as wide, and these formats have few other numbers.
    const double reach = kSafety * expected.e + power_of_two(-8) * magnitude(expected.v);
    const double low =
        nearest_in(accuracy.dtype, format.mantissa_bits == 0 ? larger(expected.v - reach, 0.0) : expected.v - reach);
    return larger(nearest_in(accuracy.dtype, expected.v + reach) - expected.v, expected.v - low);
  }
  if (is_minifloat(accuracy.dtype))
    return (accuracy.rounding > Accuracy::Nearest ? ulp : ulp / 2) + power_of_two(-8) * magnitude(expected.v);
  return (expected.e == 0 ? 1 : kOutputUlps) * ulp + flushed;
}

KG_FUNCTION Judgement judge_float(const Accuracy& accuracy, double got, Bounded expected) {
  const FloatFormat format = float_format(accuracy.dtype);
  const double v = expected.v, limit = largest_finite(format);
  if (accuracy.lenient && !(magnitude(v) <= limit)) return {got, not_a_number(), infinity(), 0};
  if (!is_finite(v)) {
    const bool matches = is_unknown(expected) || got == v || (is_nan(v) && is_nan(got)) ||
                         (!is_nan(v) && is_nan(got) && !has_infinity(format)) ||
                         (!is_nan(v) && is_minifloat(accuracy.dtype) && got == (v > 0 ? limit : -limit));
    return {got, v, expected.e, matches ? 0 : infinity()};
  }
  const double reach = accuracy.user_set ? accuracy.atol + accuracy.rtol * magnitude(v) : kSafety * expected.e;
  const double bound = accuracy.user_set ? reach : reach + conversion_bound(accuracy, expected);
  if (accuracy.lenient && !is_finite(got) && !(reach < kWellConditioned * magnitude(v))) return {got, v, bound, 0};
  // A value that rounds past the type's largest becomes infinite. In fp8 it may also saturate, or become NaN.
  const bool overflows = magnitude(v) - limit + reach >= unit_in_last_place(format, limit) / 2;
  const bool matches =
      got == v || (overflows && (got == (v > 0 ? infinity() : -infinity()) || (is_nan(got) && !has_infinity(format)) ||
                                 (is_minifloat(accuracy.dtype) && got == (v > 0 ? limit : -limit))));
  return {got, v, bound, matches ? 0 : is_finite(got) ? magnitude(got - v) : infinity()};
}

// A real value is converted as C does, unless the kernel declares otherwise. Where its error straddles a step, both
// neighbours are sound.
KG_FUNCTION Bounded as_whole(const Accuracy& accuracy, Bounded real) {
  if (accuracy.dtype == DType::Bool) return not_equal(real, exact(0));
  if (accuracy.rounding != Accuracy::Stochastic)
    return accuracy.rounding == Accuracy::Nearest ? fn_round(real, Rounding{}) : fn_trunc(real, Rounding{});
  const double low = KG_MATH(floor)(real.v - kSafety * real.e), high = KG_MATH(ceil)(real.v + kSafety * real.e);
  return settle(is_unknown(real) ? real.v : (low + high) / 2, (high - low) / 2 / kSafety, is_unknown(real));
}

KG_FUNCTION Judgement judge_integer(const Accuracy& accuracy, i64 got, Bounded expected) {
  Judgement judgement{integer_value(accuracy.dtype, got), 0, 0, 0};
  if (accuracy.exact_integers) {
    const i64 wanted = wrap_integer(accuracy.dtype, stored_integer(expected));
    judgement.expected = integer_value(accuracy.dtype, wanted);
    judgement.error = got == wanted ? 0 : larger(magnitude(judgement.got - judgement.expected), 1.0);
  } else {
    const Bounded whole = as_whole(accuracy, expected);
    const bool fits =
        whole.v >= double(lowest_integer(accuracy.dtype)) && whole.v <= double(highest_integer(accuracy.dtype));
    if (!fits && (accuracy.lenient || is_unknown(whole))) return {judgement.got, not_a_number(), infinity(), 0};
    judgement.expected = whole.v;
    judgement.bound = kSafety * whole.e;
    judgement.error = is_finite(whole.v) ? magnitude(judgement.got - whole.v) : infinity();
  }
  if (accuracy.user_set) judgement.bound = accuracy.atol + accuracy.rtol * magnitude(judgement.expected);
  return judgement;
}

// The scale of error of a block format's value holds what quantising may lose.
KG_FUNCTION Judgement judge_quantised(const Accuracy& accuracy, double got, Bounded expected) {
  if (is_unknown(expected)) return {got, expected.v, infinity(), 0};
  const double bound = accuracy.user_set ? accuracy.atol + accuracy.rtol * magnitude(expected.v) : kSafety * expected.e;
  return {got, expected.v, bound, is_finite(got) ? magnitude(got - expected.v) : infinity()};
}

KG_FUNCTION Judgement judge(const Accuracy& accuracy, const void* data, i64 place, Bounded expected) {
  expected.e *= 1 + accuracy.slack;
  if (is_block(accuracy.dtype))
    return judge_quantised(accuracy, load_block(accuracy.dtype, data, place).value, expected);
  if (!is_float(accuracy.dtype)) return judge_integer(accuracy, load_integer(accuracy.dtype, data, place), expected);
  return judge_float(accuracy, load(accuracy.dtype, data, place),
                     accuracy.exact_integers ? exact(stored_integer(expected)) : expected);
}

// The expected value and its bound alone.
KG_FUNCTION Judgement expectation(const Accuracy& accuracy, Bounded expected) {
  expected.e *= 1 + accuracy.slack;
  if (is_block(accuracy.dtype)) return judge_quantised(accuracy, 0, expected);
  if (!is_float(accuracy.dtype)) return judge_integer(accuracy, 0, expected);
  return judge_float(accuracy, 0, accuracy.exact_integers ? exact(stored_integer(expected)) : expected);
}

KG_FUNCTION bool is_sound(const Judgement& judgement) {
  return judgement.error <= judgement.bound && judgement.error < infinity();
}

}  // namespace kg
