#include "formula/plan.h"

#include <algorithm>

#include "formula/operations.h"
#include "formula/recurrence.h"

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

class Hoister {
 public:
  explicit Hoister(Formula& formula) : formula_(formula) {}

  void hoist_all() {
    for (Statement& statement : std::exchange(formula_.statements, {})) {
      line_ = statement.line;
      hoisted_.clear();
      if (statement.value.kind == Node::Kind::Reduce && free_indices(statement.value) == sorted(statement.indices)) {
        hoist_within(statement.value, false);
      } else {
        hoist(statement.value, false);
      }
      formula_.statements.push_back(std::move(statement));
    }
  }

 private:
  static std::vector<int> sorted(std::vector<int> ids) {
    std::sort(ids.begin(), ids.end());
    return ids;
  }

  void hoist_within(Node& node, bool lazy) {
    const bool branches = node.name == "where" || node.name == "and" || node.name == "or";
    const bool conditional = node.kind == Node::Kind::Reduce && node.args.size() > 1;
    const bool guarded = node.kind == Node::Kind::Scatter && node.args[Node::kCondition].kind != Node::Kind::Constant;
    for (size_t i = 0; i < node.args.size(); ++i)
      hoist(node.args[i], lazy || guarded || (branches && i > 0) || (conditional && i == 0));
  }

  // One that stands under a condition stays where it is if the condition may be what keeps its subscripts in range.
  void hoist(Node& node, bool lazy) {
    const bool moves = node.kind == Node::Kind::Reduce && (!lazy || cannot_fault(formula_, node));
    hoist_within(node, lazy && !moves);
    if (!moves) return;
    const Node plain = reused(node);
    auto same = std::find_if(hoisted_.begin(), hoisted_.end(), [&](const auto& each) { return each.first == plain; });
    if (same == hoisted_.end())
      same = hoisted_.emplace(same, plain, formula_.add_intermediate(node.name, free_indices(node), node, line_));
    node = same->second;
  }

  Formula& formula_;
  int line_ = 0;
  std::vector<std::pair<Node, Node>> hoisted_;  // from the present statement, with the Load that stands for each
};

std::string storable_steps(const Formula& formula) {
  Strings names;
  for (const Statement& statement : formula.statements) {
    if (statement.recurrence.backwards) return "";
    if (statement.recurrence.id >= 0) add_unique(names, formula.indices[statement.recurrence.index].name);
  }
  return names.size() == 1 ? names[0] : "";
}

bool needs_last_step(const Plan& plan, const Statement& statement) {
  const std::vector<const Node*> loads = loads_in(statement.value);
  return std::any_of(loads.begin(), loads.end(), [&](const Node* load) {
    const FormulaTensor& tensor = plan.formula.tensors[load->id];
    if (tensor.is_recurrent()) return is_integer_node(load->args[tensor.step_dim], tensor.shape[tensor.step_dim] - 1);
    return tensor.role != FormulaTensor::Role::Input && stage_defining(plan, load->id).after_steps;
  });
}

}  // namespace

void hoist_reductions(Formula& formula) { Hoister(formula).hoist_all(); }

Plan plan_stages(Formula formula) {
  hoist_reductions(formula);
  order_statements(formula, Authorship::Derived);
  Plan plan{.formula = formula, .steps = storable_steps(formula)};
  for (const Statement& statement : formula.statements) {
    Stage stage{statement};
    if (statement.recurrence.id < 0) {
      stage.contraction = as_contraction(formula, statement.value);
      stage.scan = as_scan(statement.value);
      stage.after_steps = needs_last_step(plan, statement);
    }
    plan.stages.push_back(std::move(stage));
  }
  return plan;
}

const Stage& stage_defining(const Plan& plan, int tensor) {
  return *std::find_if(plan.stages.begin(), plan.stages.end(),
                       [&](const Stage& stage) { return stage.target == tensor; });
}

}  // namespace kgauge
