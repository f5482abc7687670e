// What kind of function a formula is, which decides the fills that are worth adding.
#pragma once

#include <set>

#include "formula/formula.h"

namespace kgauge {

struct FormulaTraits {
  bool polynomial = true;  // only sums and products of its inputs
  bool has_exp = false, has_step = false, has_max = false, has_min = false;
  bool has_recurrence = false, has_ties = false;  // the second, if equal keys leave several right answers
  double coarsest_rounding = 0;                   // the unit roundoff of the narrowest rounded()
  double degree = 1;                              // the highest power of the inputs that any of its values reaches
  double least_added = 1;  // the smallest constant that is added to data or clamps it, such as an epsilon
  std::set<int> summed;    // the inputs that vary along a sum
  std::set<int> constant;  // the outputs that no input affects
};

// Whether its result is an index, of which a kernel may pick any that ties.
bool breaks_ties(const Node& node);

FormulaTraits traits_of(const Formula& formula);

}  // namespace kgauge
