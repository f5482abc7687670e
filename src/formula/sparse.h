// Finds the inputs through which a fill can make single terms of a long reduction stand out.
#pragma once

#include <functional>

#include "formula/formula.h"

namespace kgauge {

struct SparseMask {
  int tensor;         // among the formula's
  uint32_t dims = 0;  // a bit for each dimension that the reduction runs along
  double rest = 0;    // for a sum, the value that makes a term vanish
  // For a max or a min, the values that win. The others stay as they are.
  enum class Peak { None, High, Low, Far } peak = Peak::None;
};

// A shorter reduction shows each of its terms on ordinary fills.
constexpr int64_t kShortestLongReduction = 16;

// `may_hold(tensor, value)` says whether a value is within what the input's fill could give. Empty if there is no way.
std::vector<SparseMask> masks_for(const Formula& formula, const Node& reduction,
                                  const std::function<bool(int, double)>& may_hold);

}  // namespace kgauge
