// Plants faults in the expected values, and finds which of them the bounds would show.
#pragma once

#include "verify/portable/compare.h"

namespace kg {

// Each count is above zero if some element would be wrong with that fault.
struct Shown {
  u64 shift, no_work, planted;
  u64 changed;              // elements that are to differ from what they were, however little
  u64 inverse_factor_bits;  // 1 / (f - 1), for the least common factor f that makes an element wrong
};

struct PlantJob {
  const void* expected;
  const Bounded* planted;  // if not null, a reference that was evaluated with a fault
  const void* before;      // if not null, what the output holds before a launch, row-major
  Shown* shown;
  i64 elements;
  Accuracy accuracy;
};

KG_FUNCTION bool would_be_wrong(double got, const Judgement& right) {
  return right.bound < infinity() && got != right.expected && !(is_nan(got) && is_nan(right.expected)) &&
         !(magnitude(got - right.expected) <= right.bound);
}

// By how much a value must grow to be rounded to a number of the output's type that is out of bounds.
KG_FUNCTION double least_visible_growth(DType dtype, double size, double bound) {
  // Among a quantiser's own errors, some are over half of their bounds already.
  if (is_block(dtype)) return bound / 2;
  // A factor is no fault of a whole number, and any change of an exact one is seen.
  if (!is_float(dtype)) return bound > 0 ? bound + 0.5 : size * power_of_two(-53);
  const double ulp = unit_in_last_place(float_format(dtype), size + bound);
  // So it is with the few numbers of a float this short, where only one of them is right.
  if (float_format(dtype).mantissa_bits <= 1 && bound < ulp / 4 && is_whole(size / ulp))
    return size * power_of_two(-53);
  return larger((KG_MATH(floor)((size + bound) / ulp) + 0.5) * ulp - size, bound - ulp / 2);
}

KG_FUNCTION void plant_items(const PlantJob& job, Range range) {
  Shown own{};
  const auto shows = [&](const Bounded& fault, const Judgement& right) {
    return would_be_wrong(expectation(job.accuracy, fault).expected, right) ? 1 : 0;
  };
  for (i64 i = range.first; i < range.last; i += range.step) {
    const Judgement right = expectation(job.accuracy, expected_at(job.accuracy, job.expected, i));
    if (job.planted != nullptr) {
      own.planted += shows(job.planted[i], right);
      continue;
    }
    if (own.shift == 0 && i + 1 < job.elements)
      own.shift += shows(expected_at(job.accuracy, job.expected, i + 1), right);
    if (job.before != nullptr) {
      const double before = load_any(job.accuracy.dtype, job.before, i);
      own.no_work += would_be_wrong(before, right) ? 1 : 0;
      own.changed += is_finite(right.expected) && before != right.expected ? 1 : 0;
    }
    const double size = magnitude(right.expected);
    if (!(size > right.bound) || !is_finite(size)) continue;
    const double growth = least_visible_growth(job.accuracy.dtype, size, right.bound);
    own.inverse_factor_bits = larger(own.inverse_factor_bits, bits_of(size / growth));
  }
  count(job.shown->shift, own.shift);
  count(job.shown->no_work, own.no_work);
  count(job.shown->planted, own.planted);
  count(job.shown->changed, own.changed);
  raise_to(job.shown->inverse_factor_bits, own.inverse_factor_bits);
}

}  // namespace kg
