// Finds inputs that can be thinned out so that a formula's long sums keep only a few terms.
#pragma once

#include <functional>

#include "formula/formula.h"

namespace kgauge {

struct SparseMask {
  int tensor;         // among the formula's
  uint32_t dims = 0;  // a bit for each dimension that a sum runs along
  double rest = 0;    // the value that makes a term vanish
};

struct SparsePlan {
  std::vector<SparseMask> masks;
  int64_t longest_sum = 0;
};

// `may_hold(tensor, value)` says whether a value is within what the input's fill could give.
SparsePlan plan_sparse_fill(const Formula& formula, const std::function<bool(int, double)>& may_hold);

}  // namespace kgauge
