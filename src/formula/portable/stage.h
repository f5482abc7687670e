// What the code that is generated for a formula's stages stands on: reductions, matrix products and checked indices.
#pragma once

#include "formula/portable/bounded.h"

namespace kg {

struct Sum {
  double total = 0, squares = 0, error_squares = 0;
  double terms = 0;  // those that are not zero: adding zero is exact

  KG_FUNCTION void take(Bounded t) { merge({t.v, t.v * t.v, t.e * t.e, t.v != 0 ? 1.0 : 0.0}); }
  KG_FUNCTION void merge(const Sum& other) {
    total += other.total;
    squares += other.squares;
    error_squares += other.error_squares;
    terms += other.terms;
  }
  // The terms' own errors add as a root of squares, but a share of them may be one common factor, which scales the
  // total. The partial sums are of the size of the root of the squares, or of the total.
  [[nodiscard]] KG_FUNCTION Bounded finish(const Rounding& r) const {
    const double inherited = root(error_squares) * (1 + (squares > 0 ? magnitude(total) / root(squares) : 0));
    const double chain = smaller(terms, r.chain);
    const double growth = larger(r.sum_factor * root(chain), r.correlated * chain / kSafety);
    const double e = inherited + growth * r.sum_unit * (root(squares) + magnitude(total)) + r.tiny * root(terms);
    return within_range(settle(total, e, !is_finite(error_squares)), r);
  }
};

// A sum that leads only to a step. It cannot round, in any order, while its terms are small multiples of a sixteenth.
struct TightSum {
  Sum sum;
  double sixteenths = 0;

  KG_FUNCTION void take(Bounded t) {
    sum.take(t);
    sixteenths += t.e == 0 && is_whole(16 * t.v) ? 16 * magnitude(t.v) : infinity();
  }
  KG_FUNCTION void merge(const TightSum& other) {
    sum.merge(other.sum);
    sixteenths += other.sixteenths;
  }
  [[nodiscard]] KG_FUNCTION Bounded finish(const Rounding& r) const {
    return sixteenths * r.sum_unit <= 1 ? Bounded{sum.total, 0} : sum.finish(r);
  }
};

KG_FUNCTION i64 as_value(i64 /*kind*/, double v) {
  return v > 0 ? highest_integer(DType::I64) : lowest_integer(DType::I64);
}
KG_FUNCTION Bounded as_value(Bounded /*kind*/, double v) { return {v, 0}; }

// T is Bounded or i64.
template <typename T, bool kLargest>
struct Extreme {
  T best = as_value(T{}, kLargest ? -infinity() : infinity());

  KG_FUNCTION void take(T t) { best = kLargest ? maximum(best, t) : minimum(best, t); }
  KG_FUNCTION void merge(const Extreme& other) { take(other.best); }
  [[nodiscard]] KG_FUNCTION T finish(const Rounding& /*unused*/) const { return best; }
};

struct IntegerSum {
  i64 total = 0;

  KG_FUNCTION void take(i64 t) { total = add(total, t); }
  KG_FUNCTION void merge(const IntegerSum& other) { take(other.total); }
  [[nodiscard]] KG_FUNCTION i64 finish(const Rounding& /*unused*/) const { return total; }
};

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
