#include "verify/strength.h"

#include <algorithm>

namespace kgauge {
namespace {

// An output that no input affects, such as that of a kernel that clears memory, is fully checked whatever its values.
bool depends_on_inputs(const Formula& formula, int tensor) {
  std::vector<bool> depends;
  for (const FormulaTensor& each : formula.tensors) depends.push_back(each.role == FormulaTensor::Role::Input);
  for (const Statement& statement : formula.statements) {
    const std::vector<const Node*> loads = loads_in(statement.value);
    depends[statement.target] =
        std::any_of(loads.begin(), loads.end(), [&](const Node* load) { return depends[load->id]; });
  }
  return depends[tensor];
}

}  // namespace

Strength::Strength(const Problem& problem, bool user_set_tolerance)
    : problem_(problem), user_set_tolerance_(user_set_tolerance), outputs_(problem.tensors.size()) {
  for (size_t i = 0; i < outputs_.size(); ++i)
    outputs_[i].judged = problem.tensors[i].output && problem.reference.kind != Reference::Kind::None;
  if (problem.reference.kind != Reference::Kind::Formula) return;
  const Formula formula = formula_of(problem);
  for (const Statement& statement : formula.statements) {
    const int source = formula.tensors[statement.target].source;
    if (source >= 0) outputs_[source].judged = depends_on_inputs(formula, statement.target);
  }
}

void Strength::observe(size_t tensor, const kg::Tally& tally) {
  Seen& seen = outputs_.at(tensor);
  const double elements = approximate_elements(problem_.tensors[tensor].shape);
  seen.varies |= tally.unlike_first > 0 || elements == 1;
  seen.finite = std::max(seen.finite, 1 - static_cast<double>(tally.not_finite) / elements);
  seen.far_from_zero = std::max(seen.far_from_zero, static_cast<double>(tally.far_from_zero) / elements);
  if (tally.sizes > 0) coarsest_ = std::max(coarsest_, tally.bounds / tally.sizes);
}

std::string Strength::why_too_weak() const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Seen& seen = outputs_[i];
    if (!seen.judged || seen.far_from_zero > 0) continue;
    const std::string& name = problem_.tensors[i].name;
    if (seen.finite == 0)
      return fmt::format(
          "the check is too weak: the reference for {} is not finite anywhere; use a fill within the formula's domain",
          name);
    const char* cause =
        !seen.varies ? "its reference is zero or nearly so; use a fill that gives it larger values"
        : user_set_tolerance_
            ? "the tolerance is larger than its values; remove `tolerance` or tighten it"
            : "its values are within the bound of zero; use a fill that gives larger values, or a wider type";
    return fmt::format("the check is too weak: zeros would pass for {}, because {}", name, cause);
  }
  return "";
}

Strings Strength::warnings() const {
  // Masks and ReLUs rightly give many zeros, so only a near absence of other values is remarked on.
  constexpr double kLeastFinite = 0.75, kLeastFarFromZero = 0.001;
  Strings warnings;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Seen& seen = outputs_[i];
    const std::string& name = problem_.tensors[i].name;
    if (!seen.judged || seen.far_from_zero == 0) continue;
    if (!seen.varies) {
      warnings.push_back(fmt::format(
          "the check is too weak to see wrong indices: the reference for {} is constant; use a random fill", name));
    } else if (seen.finite < kLeastFinite) {
      warnings.push_back(fmt::format(
          "the check is weak: the reference is not finite in {:.0f}% of {}; use a fill within the formula's domain",
          100 * (1 - seen.finite), name));
    } else if (seen.far_from_zero < kLeastFarFromZero) {
      warnings.push_back(fmt::format(
          "the check is weak: zeros would pass in all but {:.2g}% of {}; use a fill that gives larger values",
          100 * seen.far_from_zero, name));
    }
  }
  constexpr double kCoarsestTwofold = 0.1;
  if (problem_.reference.kind == Reference::Kind::Twofold && !user_set_tolerance_ && coarsest_ > kCoarsestTwofold) {
    warnings.push_back(fmt::format(
        "the check is weak: at this precision the bound is {:.0f}% of a typical value; a formula gives a tighter one",
        100 * coarsest_));
  }
  return warnings;
}

// With terms of one sign, each is 1/terms of the total. It should stand well clear of the bound.
bool Strength::could_hide_a_term(int64_t terms) const { return coarsest_ * static_cast<double>(terms) > 0.05; }

}  // namespace kgauge
