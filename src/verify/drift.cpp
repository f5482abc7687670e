#include "verify/drift.h"

#include <algorithm>

namespace kgauge {
namespace {

// Truncation to the output's type gives a slope of 0.7 of its unit roundoff, and a constant that is rounded to it 1.
constexpr double kOutputRoundoffs = 2;
// If every element were too large by its whole scale of error, this would be 1. Truncated operands reach 0.4.
constexpr double kShareOfLean = 0.75;
// Fast intrinsics and tensor cores lean by more than f32 rounds. Such slopes are left to the elements' bounds.
constexpr double kLeastSlope = 0x1p-11;
// Chance moves the slope by this many of its standard errors, and rounding alone leaves this much noise.
constexpr double kStandardErrors = 4, kLeastNoise = 0.3;
// Sound kernels stay under 0.7. A lone element may be 4 scales off, as its bound says.
constexpr double kMostRms = 1.5;

}  // namespace

std::optional<Drift> drift_of(const kg::Fit& fit, DType dtype, const Expected& expected) {
  if (!kg::is_float(dtype) || kg::is_minifloat(dtype) || !(fit.xx > 0) || !std::isfinite(fit.xx)) return std::nullopt;
  Drift drift{.slope = fit.xz / fit.xx, .middle_slope = expected.middle_slope};
  drift.rms = std::sqrt(std::max(fit.zz - drift.slope * fit.xz, 0.0) / fit.elements);
  drift.allowed_rms = kMostRms + (kg::kSafety - kMostRms) / std::sqrt(fit.elements);
  const double systematic = std::hypot(kOutputRoundoffs * rounding_unit(kg::float_format(dtype)),
                                       expected.slope.value_or(kShareOfLean * fit.lean / fit.xx));
  // The noise of a few elements cannot be measured, and may be all that their bounds allow.
  const double noise = std::max({drift.rms, kLeastNoise, 1 / std::sqrt(fit.elements)});
  drift.allowed_slope = std::max(systematic + kStandardErrors * noise / std::sqrt(fit.xx), kLeastSlope);
  return drift;
}

std::string Drift::explain(const std::string& name) const {
  if (leans()) {
    return fmt::format(
        "each element of {} is within its bound, but together they are {:.5g} times the reference, where rounding "
        "explains {:.5g} ± {:.2g}",
        name, 1 + slope, 1 + middle_slope, allowed_slope);
  }
  return fmt::format(
      "each element of {} is within its bound, but the root mean square of their errors is {:.2g} times what rounding "
      "explains",
      name, rms / allowed_rms);
}

}  // namespace kgauge
