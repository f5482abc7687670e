// Counts the points of an index space at which conditions on the indices hold.
#pragma once

#include "formula/formula.h"

namespace kgauge {

struct Guard {
  const Node* condition;  // reads no tensor
  bool holds;
};

// Exact, at a cost that follows the length of the conditions' boundary and not the size of the space. A boundary
// too ragged to follow, or a condition that is not integer arithmetic, is counted as live.
double live_points(const Formula& formula, const std::vector<int>& domain, const std::vector<Guard>& guards);

}  // namespace kgauge
