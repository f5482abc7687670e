// The work that a formula asks for.
#pragma once

#include "formula/data_points.h"
#include "formula/formula.h"

namespace kgauge {

struct Cost {
  double flops = 0;
  double bytes = 0;
  // A condition or an index reads a tensor, so the count is the most that any data could ask for.
  bool flops_follow_data = false, bytes_follow_data = false;
  bool estimated = false;  // a condition on indices was too ragged to count exactly
};

// Each operation on data counts 1, and only live terms count. Each input is read once, or as much of it as the
// formula can reach, and each output is written once.
Cost cost_of(const Formula& formula);

// The same for these inputs: only the terms that their conditions leave, and the elements that their indices name.
// Nothing if that is too much to count, or follows from more than the inputs themselves.
std::optional<Cost> cost_on(const Formula& formula, const InputValues& inputs);

}  // namespace kgauge
