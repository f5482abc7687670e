#include "formula/sparse.h"

#include <algorithm>

namespace kgauge {
namespace {

// A sparse fill keeps about six terms, so it has nothing to add for sums not much longer than that.
constexpr int64_t kShortestThinnedSum = 16;
// exp of this vanishes beside any ordinary term, and is still a normal f32 if a kernel negates it.
constexpr double kVanishingExponent = -60;

using Masks = std::vector<SparseMask>;

void collect_sums(const Node& node, std::vector<const Node*>& sums) {
  if (node.kind == Node::Kind::Reduce && node.terms >= kShortestThinnedSum) sums.push_back(&node);
  for (const Node& arg : node.args) collect_sums(arg, sums);
}

class MaskFinder {
 public:
  MaskFinder(const Formula& formula, const std::function<bool(int, double)>& may_hold)
      : formula_(formula), may_hold_(may_hold) {}

  // Masks that make `node` equal `rest` at most values of the indices `over`, or none.
  [[nodiscard]] Masks find(const Node& node, const std::vector<int>& over, double rest) const {
    if (node.kind == Node::Kind::Load) return at_load(node, over, rest);
    if (node.kind != Node::Kind::Call) return {};
    const auto of = [&](size_t i) { return find(node.args[i], over, rest); };
    const std::string& name = node.name;
    if (rest != 0) return name == "-" ? of(0) : Masks{};
    if (name == "exp") return find(node.args[0], over, kVanishingExponent);
    if (name == "where") return of(1);
    if (name == "/" || name == "neg" || name == "abs" || name == "power" || name == "rounded" || name == "max")
      return of(0);
    if (name != "*" && name != "+" && name != "-") return {};
    Masks first = of(0);
    const Masks second = of(1);
    if (name != "*") append(first, second);
    // One factor is enough. The larger tensor has more rows, so its scattered terms cover more positions.
    return name == "*" && size_of(second) > size_of(first) ? second : first;
  }

 private:
  [[nodiscard]] double size_of(const Masks& masks) const {
    // Zeros are preferred: they leave the tensor's other uses in their usual range.
    return masks.empty()        ? 0
           : masks[0].rest != 0 ? 1
                                : 1 + approximate_elements(formula_.tensors[masks[0].tensor].shape);
  }

  [[nodiscard]] Masks at_load(const Node& load, const std::vector<int>& over, double rest) const {
    const auto definition = std::find_if(formula_.statements.begin(), formula_.statements.end(),
                                         [&](const Statement& s) { return s.target == load.id; });
    SparseMask mask{load.id, 0, rest};
    std::vector<int> inner;
    for (size_t dim = 0; dim < load.args.size(); ++dim) {
      if (load.args[dim].kind != Node::Kind::Index || !contains(over, load.args[dim].id)) continue;
      if (definition != formula_.statements.end()) {
        inner.push_back(definition->indices[dim]);
      } else {
        mask.dims |= 1U << dim;
      }
    }
    if (!inner.empty() && ++visits_ < kMostVisits) return find(definition->value, inner, rest);
    return mask.dims != 0 && may_hold_(load.id, rest) ? Masks{mask} : Masks{};
  }

  // Statements that each use the one before twice would otherwise be walked an exponential number of times.
  static constexpr int kMostVisits = 1000;

  const Formula& formula_;
  const std::function<bool(int, double)>& may_hold_;
  mutable int visits_ = 0;
};

}  // namespace

SparsePlan plan_sparse_fill(const Formula& formula, const std::function<bool(int, double)>& may_hold) {
  std::vector<const Node*> sums;
  for (const Statement& statement : formula.statements) collect_sums(statement.value, sums);
  std::stable_sort(sums.begin(), sums.end(), [](const Node* a, const Node* b) { return a->terms > b->terms; });
  SparsePlan plan;
  plan.longest_sum = sums.empty() ? 0 : sums[0]->terms;
  const MaskFinder finder(formula, may_hold);
  for (const Node* sum : sums) {
    for (const SparseMask& mask : finder.find(sum->args[0], sum->over, 0))
      add_unique_by(plan.masks, mask, &SparseMask::tensor);
  }
  return plan;
}

}  // namespace kgauge
