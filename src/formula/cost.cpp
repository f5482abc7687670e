#include "formula/cost.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>

#include "formula/limits.h"
#include "formula/live_points.h"
#include "formula/masks.h"
#include "formula/operations.h"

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

// A sort's indices name as many elements of their own row whatever the data.
bool has_data_index(const Formula& formula, const Node& load) {
  return std::any_of(load.args.begin(), load.args.end(), [&](const Node& given) {
    const Node& subscript = given.name == "wrapped" ? given.args[0] : given;
    if (subscript.kind != Node::Kind::Load || subscript.id < 0 || !formula.tensors[subscript.id].ranks ||
        subscript.args.empty())
      return !loads_in(subscript).empty();
    return !std::all_of(subscript.args.begin(), subscript.args.end() - 1,
                        [&](const Node& row) { return contains(load.args, row); });
  });
}

bool follows_data(const Formula& formula, const std::vector<Access>& accesses) {
  return std::any_of(accesses.begin(), accesses.end(), [&](const Access& access) {
    return reads_data(access.guards) || has_data_index(formula, *access.load);
  });
}

class FlopCounter {
 public:
  // Without `data`, a condition that reads a tensor is taken to hold.
  FlopCounter(const Formula& formula, DataPoints* data) : formula_(formula), data_(data) {}

  double count(const Node& node, const std::vector<int>& domain, const std::vector<Guard>& guards) {
    if (node.kind == Node::Kind::Reduce) return count_reduction(node, guards);
    if (node.kind == Node::Kind::Transform) return count_transform(node);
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

  // It reads and writes only the elements that it reaches.
  double count_scatter(const Statement& statement) {
    const Node& node = statement.value;
    const Node& condition = node.args[Node::kCondition];
    const double flops = count(condition, node.over, {});
    const std::vector<Guard> guards = with({}, condition, true);
    const std::vector<Node> subscripts(node.args.begin() + Node::kSubscripts, node.args.end());
    for (size_t i = Node::kSubscripts; i < node.args.size(); ++i) count(node.args[i], node.over, guards);
    const Node& before = node.args[Node::kBefore];
    if (before.kind == Node::Kind::Load) note_access(masks_.emplace_back(formula_.load(before.id, subscripts)), guards);
    if (formula_.tensors[statement.target].restored && accesses_[statement.target].empty()) {
      scattered_.push_back(statement.target);
      note_access(masks_.emplace_back(formula_.load(statement.target, subscripts)), guards);
    }
    return flops + points(node.over, guards) + count(node.args[Node::kTerm], node.over, guards);
  }
  [[nodiscard]] bool is_scattered(int tensor) const { return contains(scattered_, tensor); }

  // Of the statements that have been counted.
  [[nodiscard]] const std::vector<Access>& accesses_of(int tensor) { return accesses_[tensor]; }
  [[nodiscard]] bool has_data_condition() const { return has_data_condition_; }
  [[nodiscard]] bool has_data_index() const { return has_data_index_; }
  [[nodiscard]] bool estimated() const { return estimated_; }

 private:
  void note_access(const Node& load, const std::vector<Guard>& guards) {
    for (const Node* each : loads_in(load)) {
      accesses_[each->id].push_back({each, guards});
      has_data_index_ |= kgauge::has_data_index(formula_, *each);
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
    double points = known->second;
    for (const Guard& guard : guards) points /= shared_.contains(guard.condition) ? shared_.at(guard.condition) : 1;
    return points;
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
    // Each term of a scan or of a segment is done once, and not once for each result.
    const auto share_along = [&](int index, Node condition) {
      add_condition(masks_.emplace_back(std::move(condition)));
      if (guards.empty() || guards.back().condition != &masks_.back())
        guards.push_back({&masks_.emplace_back(integer_node(1)), true});
      shared_[guards.back().condition] = static_cast<double>(formula_.indices[index].extent);
    };
    if (const std::optional<Scan> scan = as_scan(node)) {
      share_along(scan->along, scan->reduction.args.size() > 1 ? scan->reduction.args[1] : integer_node(1));
    } else if (const std::optional<Segments> segments = as_segments(node)) {
      const int64_t rows = formula_.indices[segments->along].extent;
      Node all = node.args[1];
      for (Node& limit : all.args) {
        const bool is_first = contains(limit.args, segments->first);
        limit = substituted(limit, {segments->along}, {integer_node(is_first ? 0 : rows - 1)});
      }
      share_along(segments->along, std::move(all));
    } else if (node.args.size() > 1) {
      add_condition(node.args[1]);
    }
    if (std::optional<Node> mask = implied_condition(formula_, node))
      add_condition(masks_.emplace_back(std::move(*mask)));
    return (node.counted ? points(domain, guards) : 0) + count(node.args[0], domain, guards);
  }

  // A sort counts as little as any method could do, and an FFT as is the custom.
  double count_transform(const Node& node) {
    std::vector<int> domain = free_indices(node);
    append(domain, node.over);
    double each = 1;
    if (node.name.ends_with("fft"))
      each = (is_integer_node(node.args[1], 0) ? 2.5 : 5) *
             std::log2(static_cast<double>(formula_.indices[node.over[0]].extent));
    double flops = each * points(domain, {});
    for (const Node& arg : node.args) flops += count(arg, domain, {});
    return flops;
  }

  const Formula& formula_;
  DataPoints* data_;
  std::map<std::pair<std::vector<int>, std::vector<Guard>>, double> counted_;
  std::map<int, std::vector<Access>> accesses_;
  std::deque<Node> masks_;
  std::map<const Node*, double> shared_;  // the conditions under which this many points share their work
  std::vector<int> scattered_;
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
  // A gradient may not need every input of its formula.
  const bool is_read = formula.tensors[id].role == FormulaTensor::Role::Input && (reached > 0 || formula.has_gradients);
  return is_read ? std::min(all, reached) : all;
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
    // The kernel is handed it, and nothing that it computes is made of it.
    if (formula.has_gradients && statement->recurrence.id < 0 && reads.empty() &&
        formula.tensors[statement->target].role == FormulaTensor::Role::Intermediate)
      continue;
    std::vector<Guard> guards;
    if (data != nullptr && formula.tensors[statement->target].role == FormulaTensor::Role::Intermediate &&
        statement->recurrence.id < 0 && follows_data(formula, reads)) {
      conditions.push_back(data->condition_for(*statement, data->reach_of(statement->target, reads)));
      guards.push_back({&conditions.back(), true});
    }
    cost.flops += statement->value.kind == Node::Kind::Scatter
                      ? counter.count_scatter(*statement)
                      : counter.count(statement->value, statement->indices, guards);
  }
  for (int id = 0; id < std::ssize(formula.tensors); ++id) {
    const FormulaTensor& tensor = formula.tensors[id];
    if (tensor.role == FormulaTensor::Role::Intermediate) {
      cost.flops_follow_data |= data == nullptr && follows_data(formula, counter.accesses_of(id));
      continue;
    }
    double elements = elements_moved(formula, id);
    if (data != nullptr && (tensor.role == FormulaTensor::Role::Input || counter.is_scattered(id)) &&
        follows_data(formula, counter.accesses_of(id)))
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
