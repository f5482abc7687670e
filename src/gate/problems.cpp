#include "gate/problems.h"

#include <algorithm>
#include <cmath>

namespace kgauge {
namespace {

using Tensors = std::vector<const TensorFacts*>;

Tensors tensors_that(const Result& result, bool TensorFacts::*role) {
  Tensors found;
  for (const TensorFacts& tensor : result.tensors) {
    if (tensor.*role) found.push_back(&tensor);
  }
  return found;
}

// Gives each of base's tensors one of head's that `fits`, a namesake if it can. It is null where there is none.
Tensors counterparts(const Tensors& base, Tensors head,
                     const std::function<bool(const TensorFacts&, const TensorFacts&)>& fits) {
  Tensors found(base.size());
  for (const bool by_name : {true, false}) {
    for (size_t i = 0; i < base.size(); ++i) {
      const auto other = std::find_if(head.begin(), head.end(), [&](const TensorFacts* each) {
        return found[i] == nullptr && (!by_name || each->name == base[i]->name) && fits(*base[i], *each);
      });
      if (other == head.end()) continue;
      found[i] = *other;
      head.erase(other);
    }
  }
  return found;
}

bool all_match(const Tensors& base, const Tensors& head,
               const std::function<bool(const TensorFacts&, const TensorFacts&)>& fits) {
  return base.size() == head.size() && !contains(counterparts(base, head, fits), nullptr);
}

bool same_type(const TensorFacts& a, const TensorFacts& b) { return a.type == b.type; }

bool sketches_agree(const Sketch& a, const Sketch& b) {
  // Differences that all lie at their bounds give sums with this standard deviation times `reach`.
  constexpr double kDeviations = 3;
  for (size_t i = 0; i < a.sums.size(); ++i) {
    if (!(std::abs(a.sums[i] - b.sums[i]) <= kDeviations * std::min(a.reach, b.reach))) return false;
  }
  return a.not_finite == b.not_finite;
}

// Inputs that were renamed give other values by their names, and ones that were reordered other values by their order.
bool same_expected_values(const Result& base, const Result& head) {
  constexpr size_t kSketches = 2;
  bool same = base.reference_digest == head.reference_digest;
  for (size_t which = 0; which < kSketches && !base.tensors.empty(); ++which) {
    same |= all_match(tensors_that(base, &TensorFacts::output), tensors_that(head, &TensorFacts::output),
                      [&](const TensorFacts& a, const TensorFacts& b) {
                        return same_type(a, b) && which < std::min(a.sketches.size(), b.sketches.size()) &&
                               sketches_agree(a.sketches[which], b.sketches[which]);
                      });
  }
  return same;
}

// Another seed gives other values, and the same problem.
bool values_tell(const Result& base, const Result& head) {
  return !base.reference_digest.empty() && !head.reference_digest.empty() && base.seed == head.seed;
}

std::string types_text(const Result& result) {
  Strings types;
  for (const TensorFacts& tensor : result.tensors) types.push_back(tensor.name + " " + tensor.type);
  return join(types, ", ");
}

std::string changed(const char* what, const std::string& from, const std::string& to) {
  return fmt::format("the {} changed from {} to {}", what, from, to);
}

std::string accuracy_text(const Result& result) {
  if (result.tolerance) return fmt::format("rtol {}, atol {}", result.tolerance->rtol, result.tolerance->atol);
  return describe(result.precision);
}

std::string lost_fill(const Result& base, const Result& head) {
  const Tensors inputs = tensors_that(base, &TensorFacts::input);
  const auto has_all = [](const TensorFacts& before, const TensorFacts& after) {
    return std::all_of(before.fills.begin(), before.fills.end(),
                       [&](const std::string& fill) { return contains(after.fills, fill); });
  };
  const Tensors heirs = tensors_that(head, &TensorFacts::input);
  const Tensors kept = counterparts(
      inputs, heirs, [&](auto& a, auto& b) { return (a.name == b.name || same_type(a, b)) && has_all(a, b); });
  Tensors left = heirs;
  std::erase_if(left, [&](const TensorFacts* each) { return contains(kept, each); });
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An input that is gone makes another problem, and not a weaker check.
    const TensorFacts* heir =
        counterparts({inputs[i]}, left, [](auto& a, auto& b) { return a.name == b.name || same_type(a, b); })[0];
    if (kept[i] != nullptr || heir == nullptr) continue;
    for (const std::string& fill : inputs[i]->fills) {
      if (!contains(heir->fills, fill)) return fmt::format("head no longer checks {} with {}", inputs[i]->name, fill);
    }
  }
  return "";
}

// The most by which an output's mean bound has grown.
double widening(const Result& base, const Result& head) {
  const Tensors outputs = tensors_that(base, &TensorFacts::output);
  const Tensors heirs = counterparts(outputs, tensors_that(head, &TensorFacts::output), same_type);
  double most = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    // An exact output has no bound, and the same values with one rounding are no weaker a check.
    if (heirs[i] != nullptr && heirs[i]->mean_bound > 0)
      most = std::max(most, heirs[i]->mean_bound / std::max(outputs[i]->mean_bound, 2 * outputs[i]->error_floor));
  }
  return most;
}

bool is_looser(const Result& base, const Result& head) {
  if (base.tolerance && head.tolerance)
    return head.tolerance->rtol > base.tolerance->rtol || head.tolerance->atol > base.tolerance->atol;
  // A tolerance and a derived bound can be set side by side only by their sizes.
  if (base.tolerance || head.tolerance)
    return base.tensors.empty() || head.tensors.empty() ? head.tolerance.has_value() : widening(base, head) > 1;
  return allows_more(head.precision, base.precision);
}

}  // namespace

std::string problem_difference(const Result& base, const Result& head) {
  if (base.tensors.empty() || head.tensors.empty()) {
    // One of them was saved before results named their tensors.
    if (base.bytes != head.bytes)
      return changed("shape, in bytes,", fmt::format("{}", base.bytes), fmt::format("{}", head.bytes));
    if (base.fill != head.fill) return changed("fill", base.fill, head.fill);
  } else {
    for (const auto role : {&TensorFacts::input, &TensorFacts::output}) {
      if (!all_match(tensors_that(base, role), tensors_that(head, role), same_type))
        return changed("shape", types_text(base), types_text(head));
    }
    const auto same_fill = [](auto& a, auto& b) {
      return same_type(a, b) && (a.fills.empty() || b.fills.empty() || a.fills[0] == b.fills[0]);
    };
    if (!values_tell(base, head) &&
        !all_match(tensors_that(base, &TensorFacts::input), tensors_that(head, &TensorFacts::input), same_fill))
      return changed("fill", base.fill, head.fill);
  }
  return values_tell(base, head) && !same_expected_values(base, head)
             ? "the reference, or the fill that it is given, changed"
             : "";
}

bool is_same_problem(const Result& base, const Result& head) {
  return values_tell(base, head) && problem_difference(base, head).empty();
}

std::string weakening(const Result& base, const Result& head) {
  // Another spelling of a formula rounds a few more times, or a few less.
  constexpr double kMostWidening = 16;
  if (base.status != Status::Ok) return "";
  if (head.status != Status::Ok) return "base is verified, and head is not: " + head.reason;
  if (std::string lost = lost_fill(base, head); !lost.empty()) return lost;
  if (is_looser(base, head))
    return fmt::format("head is held to {}, and base to {}", accuracy_text(head), accuracy_text(base));
  if (const double factor = widening(base, head); factor > kMostWidening && is_same_problem(base, head))
    return fmt::format("head's reference allows {:.3g} times the error that base's does", factor);
  return "";
}

}  // namespace kgauge
