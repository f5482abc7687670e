// Counts the points of an index space at which conditions on the indices hold.
#pragma once

#include "formula/formula.h"

namespace kgauge {

struct Guard {
  const Node* condition;
  bool holds;

  auto operator<=>(const Guard&) const = default;  // NOLINT(modernize-use-nullptr): it takes `<=> 0` for a pointer
};

struct LiveCount {
  double points = 0;
  bool exact = true;
  int64_t steps = 0;  // the work that counting took: one step for each visit to a node
};

// The guards read no tensor. Exact, at a cost that follows the length of the conditions' boundary and not the size of
// the space. A boundary too ragged to follow in `most_steps` is estimated, and a condition that cannot be evaluated
// here counts as holding.
LiveCount live_points(const Formula& formula, const std::vector<int>& domain, const std::vector<Guard>& guards,
                      int64_t most_steps);

}  // namespace kgauge
