// Derives a bound from how far a reference at working precision is from itself in fp64. docs/bounds.md has the reasons.
#pragma once

#include "verify/portable/compare.h"

namespace kg {

struct Spread {
  double squares;
  u64 share_bits;  // the largest error, as a share of its element's scale
};

struct SpreadJob {
  const double* truth;
  const void* working;
  double* row_sizes;
  Spread* spread;
  Bounded* expected;
  DType dtype;
  i64 elements, row;
  double size;        // the root mean square of the whole output
  double allowed;     // as a share of an element's scale
  double floor_unit;  // of any sound arithmetic, which a reference may happen to beat
};

// An item is a row.
KG_FUNCTION void measure_rows(const SpreadJob& job, Range range) {
  double total = 0;
  for (i64 row = range.first; row < range.last; row += range.step) {
    const i64 first = row * job.row, last = smaller(first + job.row, job.elements);
    double squares = 0;
    for (i64 i = first; i < last; ++i) squares += is_finite(job.truth[i]) ? job.truth[i] * job.truth[i] : 0;
    job.row_sizes[row] = root(squares / double(last - first));
    total += squares;
  }
  if (total != 0) atomic_add(&job.spread->squares, total);
}

// An element that has cancelled to nearly zero still carries the error of terms as large as its neighbours.
KG_FUNCTION double scale_of(const SpreadJob& job, i64 i) {
  return larger(magnitude(job.truth[i]), larger(job.size, job.row_sizes[i / job.row]));
}

KG_FUNCTION void measure_errors(const SpreadJob& job, Range range) {
  double largest = 0;
  for (i64 i = range.first; i < range.last; i += range.step) {
    const double share = magnitude(load(job.dtype, job.working, i) - job.truth[i]) / scale_of(job, i);
    if (is_finite(share)) largest = larger(largest, share);
  }
  if (largest != 0) atomic_max(&job.spread->share_bits, bits_of(largest));
}

KG_FUNCTION void set_expected(const SpreadJob& job, Range range) {
  for (i64 i = range.first; i < range.last; i += range.step) {
    if (!is_float(job.dtype)) {
      job.expected[i] = stored(load_integer(job.dtype, job.working, i));
      continue;
    }
    const double v = job.truth[i], scale = scale_of(job, i);
    // The comparison adds the output's own ulps, which the working error already holds.
    const double ulps = is_finite(v) ? kOutputUlps * unit_in_last_place(float_format(job.dtype), v) : 0;
    job.expected[i] = settle(v, larger((job.allowed * scale - ulps) / kSafety, 2 * job.floor_unit * scale));
  }
}

}  // namespace kg
