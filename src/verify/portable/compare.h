// Compares a whole output with the reference.
#pragma once

#include "verify/portable/judge.h"

namespace kg {

enum Mark : u8 { kSound, kUnwritten, kNotFinite, kZero, kOff };

// For the line through the errors z against the reference x, each in units of a quarter of its element's bound.
struct Fit {
  double elements, xx, xz, zz;
  double lean;  // xz, if every element were too large by its scale of error
};

// Maxima of doubles that are not negative are taken on their bits.
struct Tally {
  u64 wrong, unwritten;
  u64 worst;  // the top bits of its share of the bound, then its item's number, inverted so that the first wins a tie
  u64 max_abs_bits, of_bound_bits;
  double errors;
  Fit fit;
  // The rest describe the reference.
  u64 not_finite, far_from_zero, unlike_first, digest;
  u64 swallowed;  // values other than zero that are not known to differ from it
  double bounds, sizes;
  double signed_sums[4], squared_reach;  // of a Sketch
};
constexpr u64 kItemMask = (1ULL << 40) - 1;

struct CompareJob {
  const u8* got;
  const void* expected;
  Tally* tally;
  Mark* marks;                 // may be null
  i64 elements, stride_bytes;  // an item is one element of one of several copies
  u8 poison;
  Accuracy accuracy;
  Layout layout;
  bool sketches;
  const u8* again;  // if not null, what a launch with `other_poison` left
  u8 other_poison;
};

KG_FUNCTION void add_to_sketch(Tally& t, const Judgement& judgement, i64 element) {
  constexpr double kRoundingOfSums = 1e-9;
  const u64 signs = random_bits(0, u64(element));
  for (int i = 0; i < 4; ++i) t.signed_sums[i] += (signs >> i & 1) != 0 ? judgement.expected : -judgement.expected;
  const double reach = judgement.bound + kRoundingOfSums * magnitude(judgement.expected);
  t.squared_reach += reach * reach;
}

KG_FUNCTION void add_to_fit(Fit& fit, const Judgement& judgement, double e) {
  fit.elements += 1;
  if (!(judgement.bound > 0) || !(magnitude(judgement.got - judgement.expected) <= judgement.bound)) return;
  const double per_scale = kSafety / judgement.bound;
  const double x = judgement.expected * per_scale, z = (judgement.got - judgement.expected) * per_scale;
  fit.xx += x * x;
  fit.xz += x * z;
  fit.zz += z * z;
  fit.lean += magnitude(x) * e * per_scale;
}

KG_FUNCTION Mark mark_of(const CompareJob& job, const Judgement& judgement, const u8* data, i64 place) {
  if (is_sound(judgement)) return kSound;
  bool poisoned = true;
  const i64 block = place / values_in_block(job.accuracy.dtype), bytes = bytes_in_block(job.accuracy.dtype);
  for (i64 at = block * bytes; at < (block + 1) * bytes; ++at)
    poisoned = poisoned && data[at] == job.poison && (job.again == nullptr || job.again[at] == job.other_poison);
  return poisoned ? kUnwritten : !is_finite(judgement.got) ? kNotFinite : judgement.got == 0 ? kZero : kOff;
}

KG_FUNCTION void count(u64& into, u64 value) {
  if (value != 0) atomic_add(&into, value);
}
KG_FUNCTION void raise_to(u64& into, u64 value) {
  if (value != 0) atomic_max(&into, value);
}

KG_FUNCTION void compare_items(const CompareJob& job, Range range) {
  Tally t{};
  const u64 first_bits = bits_of(expected_at(job.accuracy, job.expected, 0).v);
  for (i64 item = range.first; item < range.last; item += range.step) {
    i64 copy = item;
    const i64 i = peel_copy(copy, job.elements);
    const u8* data = job.got + copy * job.stride_bytes;
    const i64 place = place_of(job.layout, i);
    const Bounded expected = expected_at(job.accuracy, job.expected, i);
    const Judgement judgement = judge(job.accuracy, data, place, expected);
    const Mark mark = mark_of(job, judgement, data, place);
    if (job.marks != nullptr) job.marks[item] = mark;
    const double share = judgement.error == 0           ? 0
                         : judgement.error < infinity() ? judgement.error / judgement.bound
                                                        : infinity();
    if (mark != kSound) t.worst = larger(t.worst, (bits_of(share) & ~kItemMask) | (~u64(item) & kItemMask));
    t.wrong += mark != kSound ? 1 : 0;
    t.unwritten += mark == kUnwritten ? 1 : 0;
    t.max_abs_bits = larger(t.max_abs_bits, bits_of(judgement.error));
    t.of_bound_bits = larger(t.of_bound_bits, bits_of(share));
    t.unlike_first += bits_of(expected.v) != first_bits ? 1 : 0;
    t.digest += random_bits(bits_of(expected.v), u64(i));
    t.not_finite += is_finite(judgement.expected) ? 0 : 1;
    t.swallowed += judgement.expected != 0 && !(magnitude(judgement.expected) > judgement.bound) ? 1 : 0;
    if (!is_finite(judgement.expected) || !is_finite(judgement.bound)) continue;
    t.far_from_zero += magnitude(judgement.expected) > judgement.bound ? 1 : 0;
    t.bounds += judgement.bound;
    t.errors += judgement.error;
    add_to_fit(t.fit, judgement, expected.e);
    t.sizes += magnitude(judgement.expected);
    if (!job.sketches) continue;
    Accuracy derived = job.accuracy;
    derived.user_set = false;
    add_to_sketch(t, job.accuracy.user_set ? judge(derived, data, place, expected) : judgement, i);
  }
  Tally& total = *job.tally;
  count(total.wrong, t.wrong);
  count(total.unwritten, t.unwritten);
  count(total.not_finite, t.not_finite);
  count(total.far_from_zero, t.far_from_zero);
  count(total.unlike_first, t.unlike_first);
  count(total.swallowed, t.swallowed);
  count(total.digest, t.digest);
  raise_to(total.worst, t.worst);
  raise_to(total.max_abs_bits, t.max_abs_bits);
  raise_to(total.of_bound_bits, t.of_bound_bits);
  add_from_all_lanes(&total.bounds, t.bounds);
  add_from_all_lanes(&total.sizes, t.sizes);
  add_from_all_lanes(&total.errors, t.errors);
  add_from_all_lanes(&total.fit.elements, t.fit.elements);
  add_from_all_lanes(&total.fit.xx, t.fit.xx);
  add_from_all_lanes(&total.fit.xz, t.fit.xz);
  add_from_all_lanes(&total.fit.zz, t.fit.zz);
  add_from_all_lanes(&total.fit.lean, t.fit.lean);
  if (!job.sketches) return;
  for (int i = 0; i < 4; ++i) add_from_all_lanes(&total.signed_sums[i], t.signed_sums[i]);
  add_from_all_lanes(&total.squared_reach, t.squared_reach);
}

}  // namespace kg
