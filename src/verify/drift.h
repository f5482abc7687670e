// The tests of an output as a whole, which see errors that keep within every element's bound.
#pragma once

#include <cmath>

#include "model/problem.h"
#include "verify/context.h"
#include "verify/portable/compare.h"

namespace kgauge {

// The straight line through an output's errors against the reference.
struct Drift {
  double slope = 0, allowed_slope = 0;  // the common factor, less 1
  double middle_slope = 0;              // from which `allowed_slope` counts, either way
  double rms = 0, allowed_rms = 0;      // of what the line leaves, in scales of error

  [[nodiscard]] bool leans() const { return std::abs(slope - middle_slope) > allowed_slope; }
  [[nodiscard]] double largest_unseen() const { return allowed_slope + std::abs(middle_slope); }
  [[nodiscard]] bool is_sound() const { return !leans() && rms <= allowed_rms; }
  [[nodiscard]] std::string explain(const std::string& name) const;
};

// Nothing for an output that has no such tests.
std::optional<Drift> drift_of(const kg::Fit& fit, DType dtype, const Expected& expected);

}  // namespace kgauge
