#include "formula/masks.h"

#include <algorithm>

#include "formula/operations.h"

namespace kgauge {
namespace {

enum class Blank { Zero, MinusInfinity };

bool is_blank(const Node& node, Blank blank) {
  // Masks often use a large number for infinity, and its exponential is zero all the same.
  constexpr double kAsGoodAsInfinite = -1e4;
  if (node.kind != Node::Kind::Constant) return false;
  const double value = node.number == Number::Integer ? static_cast<double>(node.integer) : node.real;
  return blank == Blank::Zero ? value == 0 : value <= kAsGoodAsInfinite;
}

class BlankFinder {
 public:
  explicit BlankFinder(const Formula& formula) : formula_(formula) {}

  // A condition that reads data, outside which the node is blank.
  std::optional<Node> mask_of(const Node& node, Blank blank) {
    // Temporaries that read one another several times would multiply the paths.
    constexpr int kMostVisits = 1 << 14;
    if (++visits_ > kMostVisits) return std::nullopt;
    if (node.kind == Node::Kind::Load) return mask_of_load(node, blank);
    if (node.kind != Node::Kind::Call) return std::nullopt;
    const auto of = [&](size_t arg) { return mask_of(node.args[arg], blank); };
    const std::string& op = node.name;
    if (op == "where" && !loads_in(node.args[0]).empty()) {
      if (is_blank(node.args[2], blank)) return node.args[0];
      return is_blank(node.args[1], blank) ? std::optional(make_call("not", {node.args[0]}, {})) : std::nullopt;
    }
    if (op == "where") return is_blank(node.args[2], blank) ? of(1) : std::nullopt;
    if (op == "rounded" || op == "/" || (op == "-" && blank == Blank::MinusInfinity)) return of(0);
    if (op == "*" || (op == "+" && blank == Blank::MinusInfinity)) {
      const std::optional<Node> first = of(0);
      return first ? first : of(1);
    }
    if (blank != Blank::Zero) return std::nullopt;
    if (op == "exp") return mask_of(node.args[0], Blank::MinusInfinity);
    if (op == "neg" || (op == "power" && node.integer > 0)) return of(0);
    return is_predicate(op) && !loads_in(node).empty() ? std::optional(node) : std::nullopt;
  }

 private:
  std::optional<Node> mask_of_load(const Node& load, Blank blank) {
    if (formula_.tensors[load.id].dtype == DType::Bool && blank == Blank::Zero) return load;
    const Statement* statement = formula_.definition(load.id);
    if (statement == nullptr || statement->recurrence.id >= 0) return std::nullopt;
    const std::optional<Node> mask = mask_of(statement->value, blank);
    return mask ? std::optional(substituted(*mask, statement->indices, load.args)) : std::nullopt;
  }

  const Formula& formula_;
  int visits_ = 0;
};

}  // namespace

bool can_skip(const Node& condition, const Node& masked) {
  const std::vector<const Node*> loads = loads_in(condition);
  return std::all_of(loads.begin(), loads.end(), [&](const Node* load) {
    return load->number == Number::Integer && free_indices(*load).size() < free_indices(masked).size();
  });
}

std::optional<Node> implied_condition(const Formula& formula, const Node& reduction) {
  if (reduction.name != "sum" && reduction.name != "max") return std::nullopt;
  const Node& term = reduction.args[0];
  std::optional<Node> mask =
      BlankFinder(formula).mask_of(term, reduction.name == "sum" ? Blank::Zero : Blank::MinusInfinity);
  return mask && can_skip(*mask, term) ? mask : std::nullopt;
}

}  // namespace kgauge
