// What the code that is generated for a formula's stages stands on: its job, matrix products and checked indices.
#pragma once

#include "formula/portable/accumulators.h"

namespace kg {

// Computed tensors are arrays of Bounded. An exact integer is kept as the bits of `v`.
KG_FUNCTION Bounded stored(Bounded value) { return value; }
KG_FUNCTION Bounded stored(i64 value) { return {from_bits(u64(value)), 0}; }
KG_FUNCTION i64 stored_integer(Bounded value) { return i64(bits_of(value.v)); }

// The matrices of a product, one for each member of Sum. Those that are not needed are null.
struct Planes {
  double *values, *squares, *error_squares, *nonzero;
};

// Part of a range of flattened indices.
struct Slice {
  i64 start, count;
};

// One pass of a sort or of an FFT over rows of `length`, whose runs of `width` are done.
struct Pass {
  void *from, *to;
  void* table;  // a sort's values, or an FFT's twiddle factors
  i64 length, width, radix;
};

// What every routine of a stage is given, before the words that are its own.
struct Job {
  Rounding rounding;
  u64* fault;  // set by checked()
  // A long reduction with few results is cut into `splits` interleaved parts.
  i64 splits;
  void* partials;
  // A matrix product is done a block at a time.
  Slice batch, rows, columns, depth;
  i64 terms;
  Planes planes;
  // A planted fault: the stage's reduction leaves out this part of its longest index.
  Slice lost;
  Slice steps;  // of a recurrence
  Pass pass;
  bool is_sparse;  // most inputs are zero, so an element's own size says little of the errors that reach it
};

KG_FUNCTION bool is_lost(const Job& job, i64 index) { return u64(index - job.lost.start) < u64(job.lost.count); }

template <int kCount>
struct JobWith {
  Job job;
  i64 w[kCount];
};

// Returns a subscript that is safe to use. One that is out of range is reported, with `site` to say where.
KG_FUNCTION i64 checked(i64 index, i64 extent, u32 site, const Job& job) {
  if (index >= 0 && index < extent) return index;
  atomic_max(job.fault, u64(site) << 32 | u32(i32(larger<i64>(smaller<i64>(index, 0x7FFFFFFF), -0x7FFFFFFF))));
  return 0;
}

// Takes the fastest-moving coordinate off a flattened index.
KG_FUNCTION i64 peel(i64& flat, i64 count) {
  const i64 rest = (flat | count) >> 32 == 0 ? i64(u32(flat) / u32(count)) : flat / count;
  const i64 coordinate = flat - rest * count;
  flat = rest;
  return coordinate;
}

// Errors that pass through a sum at every step of a recurrence would seem to grow without end, since their signs are
// not known. If the recurrence is linear, they fade as its values do, so they grow no faster than a random walk.
KG_FUNCTION Bounded as_random_walk(Bounded now, Bounded before, i64 steps_before, double unit) {
  constexpr double kRoundingsInAStep = 8;
  const double steps = double(steps_before);
  const double walked =
      larger(before.e * root(1 + 1 / steps), kRoundingsInAStep * unit * root(steps) * magnitude(now.v));
  return is_unknown(now) ? now : Bounded{now.v, smaller(now.e, walked)};
}
// Until then, an element's own past says too little of how large the terms in it are.
constexpr i64 kStepsBeforeWalk = 16;

KG_FUNCTION void pack(const Planes& planes, i64 at, Bounded factor) {
  planes.values[at] = factor.v;
  planes.squares[at] = factor.v * factor.v;
  // Twice, because the two factors' errors add before they are squared: (a + b)^2 <= 2a^2 + 2b^2.
  if (planes.error_squares != nullptr) planes.error_squares[at] = 2 * factor.e * factor.e;
  if (planes.nonzero != nullptr) planes.nonzero[at] = factor.v != 0 ? 1 : 0;
}

KG_FUNCTION Sum unpack(const Job& job, i64 at, const Rounding& r) {
  const Planes& planes = job.planes;
  const double factors = planes.error_squares != nullptr ? root(planes.error_squares[at]) : 0;
  // An infinite factor makes these sums infinite too, though the result is not in doubt.
  const double error = is_finite(planes.squares[at]) ? factors + r.unit * root(planes.squares[at])
                       : r.huge > 0                  ? infinity()
                                                     : 0;
  return {planes.values[at], planes.squares[at], error * error,
          planes.nonzero != nullptr ? planes.nonzero[at] : double(job.terms)};
}

}  // namespace kg
