// Adds terms to the elements that their subscripts name, from all lanes at once.
#pragma once

#include "formula/portable/stage.h"

namespace kg {

// All zeros at the start.
struct Bucket {
  Sum sum;
  u64 integer;
  double doubt;  // of the terms that a sound kernel may put here or not
};

struct Subscript {
  i64 index, extent;
  u32 site;
  bool unsure;  // a sound kernel may get its neighbour
};
KG_FUNCTION Subscript subscript(i64 index, i64 extent, u32 site) { return {index, extent, site, false}; }
KG_FUNCTION Subscript subscript(Bounded index, i64 extent, u32 site) {
  const double largest = power_of_two(62);
  return {i64(smaller(larger(index.v, -largest), largest)), extent, site, index.e > 0};
}

// Null if a subscript is out of range once that of the dimension `moved` has moved by `step`.
KG_FUNCTION Bucket* bucket_at(const Job& job, const Subscript* subscripts, int rank, int moved = 0, i64 step = 0) {
  i64 place = 0;
  for (int dim = 0; dim < rank; ++dim) {
    const i64 index = subscripts[dim].index + (dim == moved ? step : 0);
    if (u64(index) >= u64(subscripts[dim].extent)) return nullptr;
    place = place * subscripts[dim].extent + index;
  }
  return static_cast<Bucket*>(job.partials) + place;
}

KG_FUNCTION void check_subscripts(const Job& job, const Subscript* subscripts, int rank) {
  for (int dim = 0; dim < rank; ++dim)
    checked(subscripts[dim].index, subscripts[dim].extent, subscripts[dim].site, job);
}

KG_FUNCTION void scatter(const Job& job, const Subscript* subscripts, int rank, Bounded /*holds*/, i64 term) {
  check_subscripts(job, subscripts, rank);
  if (Bucket* bucket = bucket_at(job, subscripts, rank)) atomic_add(&bucket->integer, u64(term));
}

KG_FUNCTION void scatter(const Job& job, const Subscript* subscripts, int rank, Bounded holds, Bounded term) {
  const auto add_to = [](double& total, double value) {
    if (value != 0) atomic_add(&total, value);
  };
  const auto doubt = [&](int dim, i64 step) {
    if (Bucket* bucket = bucket_at(job, subscripts, rank, dim, step)) add_to(bucket->doubt, magnitude(term.v));
  };
  bool unsure = holds.e > 0;
  for (int dim = 0; dim < rank; ++dim) {
    if (!subscripts[dim].unsure) continue;
    unsure = true;
    doubt(dim, -1);
    doubt(dim, 1);
  }
  if (unsure) doubt(0, 0);
  if (holds.e == 0) check_subscripts(job, subscripts, rank);
  Bucket* bucket = bucket_at(job, subscripts, rank);
  if (bucket == nullptr || holds.v == 0) return;
  add_to(bucket->sum.total, term.v);
  add_to(bucket->sum.squares, term.v * term.v);
  add_to(bucket->sum.error_squares, term.e * term.e);
  add_to(bucket->sum.terms, term.v != 0 ? 1 : 0);
}

KG_FUNCTION i64 gathered(const Bucket& bucket, i64 before, const Rounding& /*unused*/) {
  return add(before, i64(bucket.integer));
}

// An element that got no term is as it was.
KG_FUNCTION Bounded gathered(Bucket bucket, Bounded before, const Rounding& r) {
  const bool untouched = bucket.sum.terms == 0 && bucket.sum.error_squares == 0;
  bucket.sum.take(before);
  const Bounded total = untouched ? before : bucket.sum.finish(r);
  return {total.v, total.e + bucket.doubt * (1 + kSafety * r.sum_unit) / kSafety};
}

}  // namespace kg
