#include "formula/plan.h"

#include <algorithm>

#include "formula/operations.h"

namespace kgauge {
namespace {

// With fewer rows or columns than this, packing the factors costs more than the product saves.
constexpr int64_t kLeastContractionSide = 4;

bool is_subset(const std::vector<int>& part, const std::vector<int>& whole) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

struct Factor {
  const Node* node;
  bool divides;
};

void collect_factors(const Node& node, std::vector<Factor>& factors) {
  if (node.kind != Node::Kind::Call || (node.name != "*" && node.name != "/")) return factors.push_back({&node, false});
  collect_factors(node.args[0], factors);
  if (node.name == "*") return collect_factors(node.args[1], factors);
  factors.push_back({&node.args[1], true});
}

Node product_of(const std::vector<Factor>& factors) {
  std::optional<Node> product;
  for (const auto& [node, divides] : factors) {
    product =
        !product && !divides ? *node : make_call(divides ? "/" : "*", {product.value_or(integer_node(1)), *node}, {});
  }
  return product.value_or(integer_node(1));
}

// Products of 16-bit integers sum exactly in fp64 up to 2^23 terms.
bool sums_exactly(const Formula& formula, const Node& sum, const std::vector<Factor>& factors) {
  const auto is_short = [&](const Factor& factor) {
    return factor.node->kind == Node::Kind::Load &&
           formula.tensors[factor.node->id].role == FormulaTensor::Role::Input &&
           block_bytes(formula.tensors[factor.node->id].dtype) <= 2;
  };
  return factors.size() == 2 && is_short(factors[0]) && is_short(factors[1]) &&
         element_count(formula.extents(sum.over)) < (1 << 23);
}

std::optional<Contraction> as_contraction(const Formula& formula, const Node& sum) {
  if (sum.kind != Node::Kind::Reduce || sum.name != "sum" || sum.args.size() > 1) return std::nullopt;
  std::vector<Factor> factors;
  collect_factors(sum.args[0], factors);
  if (sum.number != Number::Real && !sums_exactly(formula, sum, factors)) return std::nullopt;

  std::vector<int> widest;
  for (const Factor& factor : factors) {
    if (std::vector<int> used = free_indices(*factor.node); used.size() > widest.size()) widest = std::move(used);
  }
  std::vector<Factor> left;
  std::vector<Factor> right;
  for (const Factor& factor : factors) (is_subset(free_indices(*factor.node), widest) ? left : right).push_back(factor);
  Contraction found{product_of(left), product_of(right)};
  const std::vector<int> in_right = free_indices(found.right);
  for (const int id : free_indices(sum)) {
    (!contains(in_right, id) ? found.rows : contains(widest, id) ? found.batch : found.columns).push_back(id);
  }
  const int64_t side =
      std::min(element_count(formula.extents(found.rows)), element_count(formula.extents(found.columns)));
  if (side < kLeastContractionSide) return std::nullopt;
  return found;
}

class Planner {
 public:
  explicit Planner(Formula formula) : plan_{std::move(formula)} {}

  Plan plan() {
    for (Statement statement : plan_.formula.statements) {
      const bool is_one_reduction =
          statement.value.kind == Node::Kind::Reduce && free_indices(statement.value) == statement.indices;
      if (is_one_reduction) {
        hoist_within(statement.value, false, statement.line);
      } else {
        hoist(statement.value, false, statement.line);
      }
      add_stage(std::move(statement));
    }
    return std::move(plan_);
  }

 private:
  void add_stage(Statement statement) {
    std::optional<Contraction> contraction = as_contraction(plan_.formula, statement.value);
    plan_.stages.push_back({std::move(statement), std::move(contraction)});
  }

  [[nodiscard]] bool cannot_fault(const Node& node) const {
    for (const Node* load : loads_in(node)) {
      for (size_t dim = 0; dim < load->args.size(); ++dim) {
        if (!is_in_range(plan_.formula, *load, dim)) return false;
      }
    }
    return true;
  }

  void hoist_within(Node& node, bool lazy, int line) {
    const bool branches = node.name == "where" || node.name == "and" || node.name == "or";
    const bool conditional = node.kind == Node::Kind::Reduce && node.args.size() > 1;
    for (size_t i = 0; i < node.args.size(); ++i)
      hoist(node.args[i], lazy || (branches && i > 0) || (conditional && i == 0), line);
  }

  // Gives each reduction a stage and a tensor of its own, so that it is computed once and in parallel. One that
  // stands under a condition stays where it is if the condition may be what keeps its subscripts in range.
  void hoist(Node& node, bool lazy, int line) {
    const bool moves = node.kind == Node::Kind::Reduce && (!lazy || cannot_fault(node));
    hoist_within(node, lazy && !moves, line);
    if (!moves) return;
    const std::vector<int> indices = free_indices(node);
    Node load{.kind = Node::Kind::Load,
              .number = node.number,
              .id = static_cast<int>(plan_.formula.tensors.size()),
              .terms = node.terms,
              .extreme = node.extreme};
    for (const int id : indices) load.args.push_back({.kind = Node::Kind::Index, .id = id});
    plan_.formula.tensors.push_back({.name = node.name,
                                     .role = FormulaTensor::Role::Intermediate,
                                     .shape = plan_.formula.extents(indices),
                                     .number = node.number});
    const int target = load.id;
    add_stage({target, indices, std::exchange(node, std::move(load)), line});
  }

  Plan plan_;
};

}  // namespace

Plan plan_stages(Formula formula) { return Planner(std::move(formula)).plan(); }

const Stage& stage_defining(const Plan& plan, int tensor) {
  return *std::find_if(plan.stages.begin(), plan.stages.end(),
                       [&](const Stage& stage) { return stage.target == tensor; });
}

}  // namespace kgauge
