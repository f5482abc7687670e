#include "formula/cost.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

#include "formula/live_points.h"
#include "formula/masks.h"

namespace kgauge {
namespace {

// For all of a formula's conditions: enough for attention over 65,536 causal positions, and well under a second.
constexpr int64_t kMostCountingSteps = int64_t{1} << 24;
// One condition may use this part of what is left, so that a ragged one leaves enough for the others.
constexpr int64_t kCountingShares = 4;

bool reads_data(const std::vector<Guard>& guards) {
  return std::any_of(guards.begin(), guards.end(),
                     [](const Guard& guard) { return !loads_in(*guard.condition).empty(); });
}

bool follows_data(const std::vector<Access>& accesses) {
  return std::any_of(accesses.begin(), accesses.end(), [](const Access& access) {
    return reads_data(access.guards) || loads_in(*access.load).size() > 1;
  });
}

class FlopCounter {
 public:
  // Without `data`, a condition that reads a tensor is taken to hold.
  FlopCounter(const Formula& formula, DataPoints* data) : formula_(formula), data_(data) {}

  double count(const Node& node, const std::vector<int>& domain, const std::vector<Guard>& guards) {
    if (node.kind == Node::Kind::Reduce) return count_reduction(node, guards);
    if (node.kind == Node::Kind::Load) note_access(node, guards);
    if (node.kind != Node::Kind::Call || loads_in(node).empty()) return 0;
    if (node.name == "where") {
      const auto branch = [&](size_t i) {
        return count(node.args[i], domain, can_skip(node.args[0], node) ? with(guards, node.args[0], i == 1) : guards);
      };
      const bool splits = loads_in(node.args[0]).empty() || (data_ != nullptr && can_skip(node.args[0], node));
      return count(node.args[0], domain, guards) + (splits ? branch(1) + branch(2) : std::max(branch(1), branch(2)));
    }
    double flops = node.counted ? points(domain, guards) : 0;
    for (const Node& arg : node.args) flops += count(arg, domain, guards);
    return flops;
  }

  // Of the statements that have been counted.
  [[nodiscard]] const std::vector<Access>& accesses_of(int tensor) { return accesses_[tensor]; }
  [[nodiscard]] bool has_data_condition() const { return has_data_condition_; }
  [[nodiscard]] bool has_data_index() const { return has_data_index_; }
  [[nodiscard]] bool estimated() const { return estimated_; }

 private:
  void note_access(const Node& load, const std::vector<Guard>& guards) {
    for (const Node* each : loads_in(load)) {
      accesses_[each->id].push_back({each, guards});
      has_data_index_ |= each != &load;
    }
  }

  // Every operation under a condition asks the same question.
  double points(const std::vector<int>& domain, const std::vector<Guard>& guards) {
    const auto [known, is_new] = counted_.try_emplace({domain, guards});
    if (is_new && reads_data(guards)) {
      known->second = data_->count(domain, guards);
    } else if (is_new) {
      const LiveCount count = live_points(formula_, domain, guards, steps_left_ / kCountingShares);
      steps_left_ -= count.steps;
      estimated_ |= !count.exact;
      known->second = count.points;
    }
    return known->second;
  }

  std::vector<Guard> with(std::vector<Guard> guards, const Node& condition, bool holds) {
    const bool on_data = !loads_in(condition).empty();
    has_data_condition_ |= on_data;
    if (!on_data || data_ != nullptr) guards.push_back({&condition, holds});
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
    const auto add_condition = [&](const Node& condition) {
      for (const Node* load : loads_in(condition)) accesses_[load->id].push_back({load, guards});
      guards = with(guards, condition, true);
    };
    if (node.args.size() > 1) add_condition(node.args[1]);
    if (std::optional<Node> mask = implied_condition(formula_, node))
      add_condition(masks_.emplace_back(std::move(*mask)));
    return points(domain, guards) + count(node.args[0], domain, guards);
  }

  const Formula& formula_;
  DataPoints* data_;
  std::map<std::pair<std::vector<int>, std::vector<Guard>>, double> counted_;
  std::map<int, std::vector<Access>> accesses_;
  std::deque<Node> masks_;
  int64_t steps_left_ = kMostCountingSteps;
  bool has_data_condition_ = false, has_data_index_ = false, estimated_ = false;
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

double elements_reached(const FormulaTensor& tensor, const Reach& reach) {
  double elements = std::accumulate(reach.reached.begin(), reach.reached.end(), 0.0);
  for (size_t dim = 0; dim < tensor.shape.size(); ++dim)
    elements *= contains(reach.dims, dim) ? 1 : static_cast<double>(tensor.shape[dim]);
  return elements;
}

// From the last statement back, so that a temporary counts only where the data makes a later statement read it.
Cost count_cost(const Formula& formula, DataPoints* data) {
  Cost cost;
  FlopCounter counter(formula, data);
  std::deque<Node> conditions;
  for (auto statement = formula.statements.rbegin(); statement != formula.statements.rend(); ++statement) {
    const std::vector<Access>& reads = counter.accesses_of(statement->target);
    std::vector<Guard> guards;
    if (data != nullptr && formula.tensors[statement->target].role == FormulaTensor::Role::Intermediate &&
        follows_data(reads)) {
      conditions.push_back(data->condition_for(*statement, data->reach_of(statement->target, reads)));
      guards.push_back({&conditions.back(), true});
    }
    cost.flops += counter.count(statement->value, statement->indices, guards);
  }
  for (int id = 0; id < std::ssize(formula.tensors); ++id) {
    const FormulaTensor& tensor = formula.tensors[id];
    if (tensor.role == FormulaTensor::Role::Intermediate) {
      cost.flops_follow_data |= data == nullptr && follows_data(counter.accesses_of(id));
      continue;
    }
    double elements = elements_moved(formula, id);
    if (data != nullptr && tensor.role == FormulaTensor::Role::Input && follows_data(counter.accesses_of(id)))
      elements = std::min(elements, elements_reached(tensor, data->reach_of(id, counter.accesses_of(id))));
    cost.bytes +=
        elements * static_cast<double>(block_bytes(tensor.dtype)) / static_cast<double>(block_values(tensor.dtype));
  }
  cost.flops_follow_data |= data == nullptr && counter.has_data_condition();
  cost.bytes_follow_data = data == nullptr && (counter.has_data_condition() || counter.has_data_index());
  cost.estimated = counter.estimated();
  return cost;
}

}  // namespace

Cost cost_of(const Formula& formula) { return count_cost(formula, nullptr); }

std::optional<Cost> cost_on(const Formula& formula, const InputValues& inputs) {
  DataPoints data(formula, inputs);
  try {
    return count_cost(formula, &data);
  } catch (const DataPoints::Uncountable&) {
    return std::nullopt;
  }
}

}  // namespace kgauge
