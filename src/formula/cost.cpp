#include "formula/cost.h"

#include <algorithm>
#include <map>

#include "formula/live_points.h"

namespace kgauge {
namespace {

// For all of a formula's conditions: enough for attention over 65,536 causal positions, and well under a second.
constexpr int64_t kMostCountingSteps = int64_t{1} << 24;
// One condition may use this part of what is left, so that a ragged one leaves enough for the others.
constexpr int64_t kCountingShares = 4;

class FlopCounter {
 public:
  explicit FlopCounter(const Formula& formula) : formula_(formula) {}

  double count(const Node& node, const std::vector<int>& domain, const std::vector<Guard>& guards) {
    if (node.kind == Node::Kind::Reduce) return count_reduction(node, guards);
    if (node.kind != Node::Kind::Call || loads_in(node).empty()) return 0;
    if (node.name == "where") {
      const auto branch = [&](size_t i) { return count(node.args[i], domain, with(guards, node.args[0], i == 1)); };
      if (loads_in(node.args[0]).empty()) return branch(1) + branch(2);
      return count(node.args[0], domain, guards) + std::max(branch(1), branch(2));
    }
    double flops = node.counted ? points(domain, guards) : 0;
    for (const Node& arg : node.args) flops += count(arg, domain, guards);
    return flops;
  }

  [[nodiscard]] bool depends_on_data() const { return depends_on_data_; }
  [[nodiscard]] bool estimated() const { return estimated_; }

 private:
  // Every operation under a condition asks the same question.
  double points(const std::vector<int>& domain, const std::vector<Guard>& guards) {
    const auto [known, is_new] = counted_.try_emplace({domain, guards});
    if (is_new) {
      const LiveCount count = live_points(formula_, domain, guards, steps_left_ / kCountingShares);
      steps_left_ -= count.steps;
      estimated_ |= !count.exact;
      known->second = count.points;
    }
    return known->second;
  }

  static std::vector<Guard> with(std::vector<Guard> guards, const Node& condition, bool holds) {
    if (loads_in(condition).empty()) guards.push_back({&condition, holds});
    return guards;
  }

  // A reduction is done once for each value of the indices that it uses, however often its result is read.
  double count_reduction(const Node& node, std::vector<Guard> guards) {
    std::vector<int> domain = free_indices(node);
    std::erase_if(guards, [&](const Guard& guard) {
      const std::vector<int> used = free_indices(*guard.condition);
      return !std::includes(domain.begin(), domain.end(), used.begin(), used.end());
    });
    append(domain, node.over);
    if (node.args.size() > 1) {
      depends_on_data_ |= !loads_in(node.args[1]).empty();
      guards = with(guards, node.args[1], true);
    }
    return points(domain, guards) + count(node.args[0], domain, guards);
  }

  const Formula& formula_;
  std::map<std::pair<std::vector<int>, std::vector<Guard>>, double> counted_;
  int64_t steps_left_ = kMostCountingSteps;
  bool depends_on_data_ = false, estimated_ = false;
};

double elements_moved(const Formula& formula, int id) {
  const double all = approximate_elements(formula.tensors[id].shape);
  double reached = 0;
  for (const Statement& statement : formula.statements) {
    for (const Node* load : loads_in(statement.value)) {
      if (load->id == id) reached += approximate_elements(formula.extents(free_indices(*load)));
    }
  }
  return formula.tensors[id].role == FormulaTensor::Role::Input && reached > 0 ? std::min(all, reached) : all;
}

}  // namespace

Cost cost_of(const Formula& formula) {
  Cost cost;
  FlopCounter counter(formula);
  for (const Statement& statement : formula.statements)
    cost.flops += counter.count(statement.value, statement.indices, {});
  cost.depends_on_data = counter.depends_on_data();
  cost.estimated = counter.estimated();
  for (size_t id = 0; id < formula.tensors.size(); ++id) {
    const FormulaTensor& tensor = formula.tensors[id];
    if (tensor.role == FormulaTensor::Role::Intermediate) continue;
    cost.bytes += elements_moved(formula, static_cast<int>(id)) * static_cast<double>(block_bytes(tensor.dtype)) /
                  static_cast<double>(block_values(tensor.dtype));
  }
  return cost;
}

}  // namespace kgauge
