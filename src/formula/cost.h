// The work that a formula asks for.
#pragma once

#include "formula/formula.h"

namespace kgauge {

struct Cost {
  double flops = 0;
  double bytes = 0;
  bool depends_on_data = false;  // a reduction's condition reads a tensor, so all of its terms were counted
  bool estimated = false;        // a condition on indices was too ragged to count exactly
};

// Each operation on data counts 1, and only live terms count. Each input is read once, or as much of it as the
// formula can reach, and each output is written once.
Cost cost_of(const Formula& formula);

}  // namespace kgauge
