#include "verify/sensitivity.h"

#include <algorithm>

#include "formula/precision.h"
#include "formula/traits.h"

namespace kgauge {
namespace {

// A check that would pass values this far off says nothing.
constexpr double kGrossError = 0.1;
// So many values lie within their bounds of zero once those reach an eighth of a typical value.
constexpr double kMostSwallowed = 0.1;

// Whether a factor that would pass is more than anyone would expect of an output of this type.
bool is_surprising(double unseen_error, DType dtype) {
  constexpr double kLeastError = 0.02, kLeastRoundoffs = 16;
  return kg::is_float(dtype) && unseen_error <= kGrossError &&
         unseen_error > std::max(kLeastError, kLeastRoundoffs * rounding_unit(kg::float_format(dtype)));
}

}  // namespace

SensitivityMeter::SensitivityMeter(const Problem& problem, const Implementation& implementation) : problem_(problem) {
  for (const Tensor& tensor : problem.tensors) {
    outputs_.push_back({.user_set_tolerance = implementation.tolerance_of(outputs_.size()).has_value(),
                        .judged = tensor.output && problem.reference.kind != Reference::Kind::None});
  }
  if (problem.reference.kind != Reference::Kind::Formula) return;
  // An output that no input affects, such as that of a kernel that clears memory, is fully checked whatever its values.
  const Formula formula = formula_of(problem);
  const FormulaTraits traits = traits_of(formula);
  has_recurrence_ = traits.has_recurrence;
  for (const int id : traits.constant) {
    if (const int source = formula.tensors[id].source; source >= 0) outputs_[source].judged = false;
  }
}

void SensitivityMeter::forget() {
  for (Seen& seen : outputs_) seen = {seen.user_set_tolerance, seen.judged};
}

void SensitivityMeter::observe(size_t tensor, const kg::Tally& tally, const kg::Shown& shown,
                               const std::optional<Drift>& drift, bool added) {
  Seen& seen = outputs_.at(tensor);
  const double elements = approximate_elements(problem_.tensors[tensor].shape);
  const double judged =
      std::max(elements, tally.fit.elements + static_cast<double>(tally.not_finite));  // in all copies
  seen.least_error = std::min(seen.least_error, 1 / kg::from_bits(shown.inverse_factor_bits));
  if (drift) seen.least_error = std::min(seen.least_error, drift->largest_unseen());
  seen.zeros |= tally.far_from_zero > 0 || seen.least_error < 1;
  seen.shift |= shown.shift > 0 || elements == 1;
  seen.no_work |= shown.no_work > 0 || problem_.tensors[tensor].fills.empty();
  seen.changes |= shown.changed > 0;
  seen.varies |= tally.unlike_first > 0 || elements == 1;
  seen.far_from_zero = std::max(seen.far_from_zero, static_cast<double>(tally.far_from_zero) / judged);
  // An added fill may hide the growth of a recurrence's errors by making its state vanish.
  if (!added) seen.swallowed = std::min(seen.swallowed, static_cast<double>(tally.swallowed) / judged);
  if (!added || seen.finite == 0)
    seen.finite = std::max(seen.finite, 1 - static_cast<double>(tally.not_finite) / judged);
}

// An output that is meant to stay as it is does no harm, so long as another shows that the kernel ran.
bool SensitivityMeter::misses_no_work(size_t tensor) const {
  const Seen& seen = outputs_[tensor];
  return problem_.tensors[tensor].output && !seen.no_work &&
         (seen.changes || std::none_of(outputs_.begin(), outputs_.end(), std::mem_fn(&Seen::no_work)));
}

Sensitivity SensitivityMeter::sensitivity() const {
  Sensitivity found;
  double error = 0;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Seen& seen = outputs_[i];
    if (seen.judged && !seen.zeros) add_unique(found.blind_to, Fault::Zeros);
    if (seen.judged && seen.least_error > kGrossError) add_unique(found.blind_to, Fault::Factor);
    if (misses_no_work(i)) add_unique(found.blind_to, Fault::NoWork);
    if (seen.judged && !seen.shift) add_unique(found.blind_to, Fault::Shift);
    if (seen.judged) error = std::max(error, seen.least_error);
  }
  if (misses_lost_block_) found.blind_to.push_back(Fault::LostBlock);
  if (std::isfinite(error)) found.scale = 1 + error;
  return found;
}

std::string SensitivityMeter::why_too_weak(size_t tensor) const {
  const Seen& seen = outputs_[tensor];
  const std::string& name = problem_.tensors[tensor].name;
  if (seen.judged && !seen.zeros) {
    if (seen.finite == 0)
      return fmt::format("the reference for {} is not finite anywhere; use a fill within the formula's domain", name);
    const char* cause =
        !seen.varies ? "its reference is zero or nearly so; use a fill that gives it larger values"
        : seen.user_set_tolerance
            ? "the tolerance is larger than its values; remove `tolerance` or tighten it"
            : "its values are within the bound of zero; use a fill that gives larger values, or a wider type";
    return fmt::format("zeros would pass for {}, because {}", name, cause);
  }
  const char* cure = seen.user_set_tolerance ? "remove `tolerance` or tighten it" : "use other fills, or a wider type";
  if (misses_no_work(tensor)) {
    return fmt::format("a kernel that leaves {} as it was would pass, because {}; {}", name,
                       seen.changes ? "it changes by less than its bound" : "these inputs do not change it", cure);
  }
  // Its first steps would pass every other test here, while the later ones go unchecked.
  if (seen.judged && has_recurrence_ && seen.swallowed > kMostSwallowed) {
    return fmt::format(
        "the recurrence's errors may grow until {:.0f}% of {} is within its bound of zero; use fills that make its "
        "state "
        "decay, such as gates in uniform(0, 1), or fewer steps",
        100 * seen.swallowed, name);
  }
  if (!seen.judged || seen.least_error <= kGrossError) return "";
  return fmt::format("values of {} that are {:.2g}% off would pass; {}", name, 100 * seen.least_error, cure);
}

std::string SensitivityMeter::why_too_weak() const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (const std::string why = why_too_weak(i); !why.empty()) return "the check is too weak: " + why;
  }
  return "";
}

Strings SensitivityMeter::warnings() const {
  // Masks and ReLUs rightly give many zeros, so only a near absence of other values is remarked on.
  constexpr double kLeastFinite = 0.75, kLeastFarFromZero = 0.001;
  Strings warnings;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Seen& seen = outputs_[i];
    const std::string& name = problem_.tensors[i].name;
    if (!seen.judged || !seen.zeros) continue;
    if (!seen.shift) {
      warnings.push_back(fmt::format(
          "the check is too weak to see wrong indices: the reference for {} is {}constant; use a random fill", name,
          seen.varies ? "nearly " : ""));
    } else if (seen.finite < kLeastFinite) {
      warnings.push_back(fmt::format(
          "the check is weak: the reference is not finite in {:.0f}% of {}; use a fill within the formula's domain",
          100 * (1 - seen.finite), name));
    } else if (seen.far_from_zero < kLeastFarFromZero) {
      warnings.push_back(fmt::format(
          "the check is weak: zeros would pass in all but {:.2g}% of {}; use a fill that gives larger values",
          100 * seen.far_from_zero, name));
    } else if (!seen.user_set_tolerance && is_surprising(seen.least_error, problem_.tensors[i].dtype)) {
      warnings.push_back(fmt::format("the check is weak: rounding noise is so large that {} could be {:.2g}% off", name,
                                     100 * seen.least_error));
    }
  }
  if (misses_lost_block_)
    warnings.emplace_back("a long reduction could lose a block unseen; add a [check] shape where it is short");
  return warnings;
}

}  // namespace kgauge
