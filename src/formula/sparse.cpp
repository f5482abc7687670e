#include "formula/sparse.h"

#include <algorithm>

namespace kgauge {
namespace {

// exp of this vanishes beside any ordinary term, and is still a normal f32 if a kernel negates it.
constexpr double kVanishingExponent = -60;

using Masks = std::vector<SparseMask>;

using Peak = SparseMask::Peak;

Peak opposite(Peak peak) { return peak == Peak::High ? Peak::Low : peak == Peak::Low ? Peak::High : peak; }

class MaskFinder {
 public:
  MaskFinder(const Formula& formula, const std::function<bool(int, double)>& may_hold)
      : formula_(formula), may_hold_(may_hold) {}

  // Masks that make `node` equal `rest` at most values of the indices `over`, or none.
  [[nodiscard]] Masks find(const Node& node, const std::vector<int>& over, double rest) const {
    if (node.kind == Node::Kind::Load) {
      return at_load({node.id, 0, rest}, node, over,
                     [&](const Node& value, const std::vector<int>& inner) { return find(value, inner, rest); });
    }
    if (node.kind != Node::Kind::Call) return {};
    const auto of = [&](size_t i) { return find(node.args[i], over, rest); };
    const std::string& name = node.name;
    if (rest != 0) return name == "-" ? of(0) : Masks{};
    if (name == "exp" || name == "exp2") return find(node.args[0], over, kVanishingExponent);
    if (name == "where") return of(1);
    if (name == "/" || name == "neg" || name == "abs" || name == "power" || name == "rounded" || name == "max")
      return of(0);
    if (name != "*" && name != "+" && name != "-") return {};
    Masks first = of(0);
    const Masks second = of(1);
    for (const SparseMask& mask : name != "*" ? second : Masks{}) add_unique_by(first, mask, &SparseMask::tensor);
    // One factor is enough. The larger tensor has more rows, so its scattered terms cover more positions.
    return name == "*" && size_of(second) > size_of(first) ? second : first;
  }

  // Masks through which `node` can be made to peak at one value of the indices `over`, or none.
  [[nodiscard]] Masks find_peak(const Node& node, std::vector<int> over, Peak peak) const {
    if (node.kind == Node::Kind::Load) {
      return at_load({node.id, 0, 0, peak}, node, over,
                     [&](const Node& value, const std::vector<int>& inner) { return find_peak(value, inner, peak); });
    }
    const std::string& name = node.name;
    if (node.args.empty() || (!node.over.empty() && !node.extreme)) return {};
    append(over, node.over);
    if (name == "abs" || (name == "power" && node.integer % 2 == 0))
      return peak == Peak::Low ? Masks{} : find_peak(node.args[0], over, Peak::Far);
    Masks best;
    for (size_t i = name == "where" ? 1 : 0; i < (node.kind == Node::Kind::Reduce ? 1 : node.args.size()); ++i) {
      const bool falls = name == "neg" || name == "rsqrt" || (i == 1 && (name == "-" || name == "/"));
      const Masks masks = find_peak(node.args[i], over, falls ? opposite(peak) : peak);
      if (size_of(masks) > size_of(best)) best = masks;
    }
    return best;
  }

 private:
  [[nodiscard]] double size_of(const Masks& masks) const {
    // Zeros are preferred: they leave the tensor's other uses in their usual range.
    return masks.empty()        ? 0
           : masks[0].rest != 0 ? 1
                                : 1 + approximate_elements(formula_.tensors[masks[0].tensor].shape);
  }

  template <typename Follow>
  [[nodiscard]] Masks at_load(SparseMask mask, const Node& load, const std::vector<int>& over, Follow follow) const {
    const auto definition = std::find_if(formula_.statements.begin(), formula_.statements.end(),
                                         [&](const Statement& s) { return s.target == load.id; });
    if (formula_.tensors[load.id].is_recurrent()) return {};
    std::vector<int> inner;
    for (size_t dim = 0; dim < load.args.size(); ++dim) {
      if (load.args[dim].kind != Node::Kind::Index || !contains(over, load.args[dim].id)) continue;
      if (definition != formula_.statements.end()) {
        inner.push_back(definition->indices[dim]);
      } else {
        mask.dims |= 1U << dim;
      }
    }
    if (!inner.empty() && ++visits_ < kMostVisits) return follow(definition->value, inner);
    return mask.dims != 0 && (mask.peak != Peak::None || may_hold_(load.id, mask.rest)) ? Masks{mask} : Masks{};
  }

  // Statements that each use the one before twice would otherwise be walked an exponential number of times.
  static constexpr int kMostVisits = 1000;

  const Formula& formula_;
  const std::function<bool(int, double)>& may_hold_;
  mutable int visits_ = 0;
};

}  // namespace

std::vector<SparseMask> masks_for(const Formula& formula, const Node& reduction,
                                  const std::function<bool(int, double)>& may_hold) {
  const MaskFinder finder(formula, may_hold);
  const std::string& name = reduction.name;
  if (name.ends_with("max") || name.ends_with("topk") || name.ends_with("min"))
    return finder.find_peak(reduction.args[0], reduction.over, name.ends_with("min") ? Peak::Low : Peak::High);
  return name == "sum" && reduction.number == Number::Real ? finder.find(reduction.args[0], reduction.over, 0)
                                                           : Masks{};
}

}  // namespace kgauge
