// Judges a kernel's output against the reference.
#pragma once

#include "verify/portable/bytes.h"

namespace kg {

struct Accuracy {
  DType dtype;
  bool exact_integers;  // the expected values are stored as integers
  bool user_set;
  bool finite_only;  // elements whose reference is not finite are not judged
  double rtol, atol;
};

struct Judgement {
  double got, expected, bound;
  double error;  // infinite if a NaN or an infinity does not match
};

constexpr double kOutputUlps = 2;

KG_FUNCTION double float_bound(const Accuracy& accuracy, Bounded expected) {
  if (accuracy.user_set) return accuracy.atol + accuracy.rtol * magnitude(expected.v);
  const FloatFormat format = float_format(accuracy.dtype);
  const double flushed = format.exponent_bits >= 8 ? power_of_two(least_exponent(format)) : 0;
  return kSafety * expected.e + kOutputUlps * unit_in_last_place(format, expected.v) + flushed;
}

KG_FUNCTION Judgement judge_float(const Accuracy& accuracy, double got, Bounded expected) {
  const FloatFormat format = float_format(accuracy.dtype);
  const double v = expected.v, limit = largest_finite(format);
  const double bound = is_finite(v) ? float_bound(accuracy, expected) : 0;
  const bool overflows = magnitude(v) + bound >= limit;
  bool matches = got == v || (is_nan(v) && is_nan(got)) || (accuracy.finite_only && !is_finite(v));
  // A value beyond the output type's range becomes infinite. In fp8 it may also saturate, or become NaN.
  matches =
      matches || (overflows && (got == (v > 0 ? infinity() : -infinity()) || (is_nan(got) && !format.has_infinity)));
  matches = matches || (overflows && format.mantissa_bits <= 3 && got == (v > 0 ? limit : -limit));
  const double error = matches ? 0 : is_finite(got) && is_finite(v) ? magnitude(got - v) : infinity();
  return {got, v, bound, error};
}

KG_FUNCTION Judgement judge_integer(const Accuracy& accuracy, i64 got, Bounded expected) {
  Judgement judgement{double(got), 0, 0, 0};
  if (accuracy.exact_integers) {
    const i64 wanted = wrap_integer(accuracy.dtype, stored_integer(expected));
    judgement.expected = double(wanted);
    judgement.error = got == wanted ? 0 : larger(magnitude(double(got) - double(wanted)), 1.0);
  } else {
    // A real value is converted as C does. Where its error straddles a step, both neighbours are sound.
    const Bounded whole =
        accuracy.dtype == DType::Bool ? not_equal(expected, exact(0)) : fn_trunc(expected, Rounding{});
    judgement.expected = whole.v;
    judgement.bound = kSafety * whole.e;
    judgement.error = is_finite(whole.v) ? magnitude(double(got) - whole.v) : accuracy.finite_only ? 0 : infinity();
  }
  if (accuracy.user_set) judgement.bound = accuracy.atol + accuracy.rtol * magnitude(judgement.expected);
  return judgement;
}

KG_FUNCTION Judgement judge(const Accuracy& accuracy, const void* data, i64 place, Bounded expected) {
  return is_float(accuracy.dtype) ? judge_float(accuracy, load(accuracy.dtype, data, place), expected)
                                  : judge_integer(accuracy, load_integer(accuracy.dtype, data, place), expected);
}

KG_FUNCTION bool is_sound(const Judgement& judgement) {
  return judgement.error <= judgement.bound && judgement.error < infinity();
}

enum Mark : u8 { kSound, kUnwritten, kNotFinite, kZero, kOff };

// Maxima of doubles that are not negative are taken on their bits.
struct Tally {
  u64 wrong, unwritten;
  u64 worst;  // the top bits of its share of the bound, then its item's number, inverted so that the first wins a tie
  u64 max_abs_bits, of_bound_bits;
  // The rest describe the reference.
  u64 not_finite, far_from_zero, unlike_first, digest;
  double bounds, sizes;
  double signed_sums[4], squared_reach;  // of a Sketch
};
constexpr u64 kItemMask = (1ULL << 40) - 1;

struct CompareJob {
  const u8* got;
  const Bounded* expected;
  Tally* tally;
  Mark* marks;                 // may be null
  i64 elements, stride_bytes;  // an item is one element of one of several copies
  int element_bytes;
  u8 poison;
  Accuracy accuracy;
  Layout layout;
  bool sketches;
};

KG_FUNCTION void add_to_sketch(Tally& t, const Judgement& judgement, i64 element) {
  constexpr double kRoundingOfSums = 1e-9;
  const u64 signs = random_bits(0, u64(element));
  for (int i = 0; i < 4; ++i) t.signed_sums[i] += (signs >> i & 1) != 0 ? judgement.expected : -judgement.expected;
  const double reach = judgement.bound + kRoundingOfSums * magnitude(judgement.expected);
  t.squared_reach += reach * reach;
}

KG_FUNCTION Mark mark_of(const CompareJob& job, const Judgement& judgement, const u8* element) {
  if (is_sound(judgement)) return kSound;
  bool poisoned = true;
  for (int byte = 0; byte < job.element_bytes; ++byte) poisoned = poisoned && element[byte] == job.poison;
  return poisoned ? kUnwritten : !is_finite(judgement.got) ? kNotFinite : judgement.got == 0 ? kZero : kOff;
}

KG_FUNCTION void compare_items(const CompareJob& job, Range range) {
  Tally t{};
  for (i64 item = range.first; item < range.last; item += range.step) {
    i64 copy = item;
    const i64 i = peel_copy(copy, job.elements);
    const u8* data = job.got + copy * job.stride_bytes;
    const i64 place = place_of(job.layout, i);
    const Judgement judgement = judge(job.accuracy, data, place, job.expected[i]);
    const Mark mark = mark_of(job, judgement, data + place * job.element_bytes);
    if (job.marks != nullptr) job.marks[item] = mark;
    const double share = judgement.error == 0           ? 0
                         : judgement.error < infinity() ? judgement.error / judgement.bound
                                                        : infinity();
    if (mark != kSound) t.worst = larger(t.worst, (bits_of(share) & ~kItemMask) | (~u64(item) & kItemMask));
    t.wrong += mark != kSound ? 1 : 0;
    t.unwritten += mark == kUnwritten ? 1 : 0;
    t.max_abs_bits = larger(t.max_abs_bits, bits_of(judgement.error));
    t.of_bound_bits = larger(t.of_bound_bits, bits_of(share));
    t.unlike_first += bits_of(job.expected[i].v) != bits_of(job.expected[0].v) ? 1 : 0;
    t.digest += random_bits(bits_of(job.expected[i].v), u64(i));
    t.not_finite += is_finite(judgement.expected) ? 0 : 1;
    if (!is_finite(judgement.expected) || !is_finite(judgement.bound)) continue;
    t.far_from_zero += magnitude(judgement.expected) > judgement.bound ? 1 : 0;
    t.bounds += judgement.bound;
    t.sizes += magnitude(judgement.expected);
    if (!job.sketches) continue;
    Accuracy derived = job.accuracy;
    derived.user_set = false;
    add_to_sketch(t, job.accuracy.user_set ? judge(derived, data, place, job.expected[i]) : judgement, i);
  }
  Tally& total = *job.tally;
  const auto count = [](u64& into, u64 value) {
    if (value != 0) atomic_add(&into, value);
  };
  const auto raise = [](u64& into, u64 value) {
    if (value != 0) atomic_max(&into, value);
  };
  count(total.wrong, t.wrong);
  count(total.unwritten, t.unwritten);
  count(total.not_finite, t.not_finite);
  count(total.far_from_zero, t.far_from_zero);
  count(total.unlike_first, t.unlike_first);
  count(total.digest, t.digest);
  raise(total.worst, t.worst);
  raise(total.max_abs_bits, t.max_abs_bits);
  raise(total.of_bound_bits, t.of_bound_bits);
  atomic_add(&total.bounds, t.bounds);
  atomic_add(&total.sizes, t.sizes);
  if (!job.sketches || t.squared_reach == 0) return;
  for (int i = 0; i < 4; ++i) atomic_add(&total.signed_sums[i], t.signed_sums[i]);
  atomic_add(&total.squared_reach, t.squared_reach);
}

}  // namespace kg
