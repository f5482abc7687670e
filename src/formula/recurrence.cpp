#include "formula/recurrence.h"

#include <algorithm>
#include <functional>
#include <map>

#include "formula/operations.h"

namespace kgauge {
namespace {

using Group = std::vector<size_t>;  // of statements

class StatementSorter {
 public:
  StatementSorter(Formula& formula, Authorship authorship)
      : formula_(formula), all_(formula.statements), by_user_(authorship == Authorship::User) {
    for (size_t i = 0; i < all_.size(); ++i) places_[all_[i].target] = i;
  }

  void sort() {
    std::vector<Statement> sorted;
    for (const Group& group : cycles()) {
      const bool is_recurrence = group.size() > 1 || reads(all_[group[0]].value, all_[group[0]].target);
      if (by_user_) check_reads_of_later_lines(group);
      for (const size_t i : is_recurrence ? order_recurrence(group) : group) sorted.push_back(all_[i]);
    }
    formula_.statements = std::move(sorted);
    for (const Statement& statement : formula_.statements) {
      for (const Node* load : loads_in(statement.value)) {
        FormulaTensor& tensor = formula_.tensors[load->id];
        if (!tensor.is_recurrent() || load->args.empty()) continue;
        if (const auto step = as_shifted_index(load->args[tensor.step_dim]))
          tensor.lag = std::max(tensor.lag, std::abs(step->shift));
      }
    }
  }

 private:
  [[nodiscard]] Location at(size_t statement) const { return formula_.where.at_line(all_[statement].line); }
  [[nodiscard]] const std::string& name_of(const Node& load) const { return formula_.tensors[load.id].name; }
  [[nodiscard]] bool is_in(const Group& group, const Node& load) const {
    return places_.contains(load.id) && contains(group, places_.at(load.id));
  }

  // Tarjan's strongly connected components, each after those that it reads.
  [[nodiscard]] std::vector<Group> cycles() const {
    std::vector<Group> groups;
    std::vector<size_t> stack;
    constexpr size_t kUnseen = 0, kDone = SIZE_MAX;
    std::vector<size_t> low(all_.size(), kUnseen);
    const std::function<void(size_t)> visit = [&](size_t i) {
      stack.push_back(i);
      const size_t depth = low[i] = stack.size();
      for (const Node* load : loads_in(all_[i].value)) {
        if (!places_.contains(load->id)) continue;
        if (low[places_.at(load->id)] == kUnseen) visit(places_.at(load->id));
        low[i] = std::min(low[i], low[places_.at(load->id)]);
      }
      if (low[i] != depth) return;
      Group& group = groups.emplace_back(stack.begin() + static_cast<int64_t>(depth) - 1, stack.end());
      std::sort(group.begin(), group.end());
      for (const size_t member : group) low[member] = kDone;
      stack.resize(depth - 1);
    };
    for (size_t i = 0; i < all_.size(); ++i) {
      if (low[i] == kUnseen) visit(i);
    }
    return groups;
  }

  void check_reads_of_later_lines(const Group& group) const {
    for (const size_t i : group) {
      for (const Node* load : loads_in(all_[i].value)) {
        if (places_.contains(load->id) && places_.at(load->id) > i && !is_in(group, *load)) read_too_soon(i, *load);
      }
    }
  }

  [[noreturn]] void read_too_soon(size_t statement, const Node& load) const {
    const bool is_output = formula_.tensors[load.id].role == FormulaTensor::Role::Output;
    fail(at(statement), "'{}' is read before it is defined; {}", name_of(load),
         is_output ? "to read its old value, list it under [inputs] too, or in a recurrence read an earlier step"
                   : "move its line up, or in a recurrence read an earlier step");
  }

  // The place of the index of this name on the left side.
  [[nodiscard]] int dim_named(size_t statement, const std::string& name) const {
    const std::vector<int>& indices = all_[statement].indices;
    const auto found =
        std::find_if(indices.begin(), indices.end(), [&](int id) { return formula_.indices[id].name == name; });
    return found == indices.end() ? -1 : static_cast<int>(found - indices.begin());
  }

  // How many steps ahead a statement reads. Nothing unless the subscript is its own index of the steps and a constant.
  [[nodiscard]] std::optional<int64_t> shift_of(size_t statement, const Node& load, const std::string& steps) const {
    const int own = dim_named(statement, steps), theirs = dim_named(places_.at(load.id), steps);
    if (own < 0 || theirs < 0 || load.args.empty()) return std::nullopt;
    const std::optional<ShiftedIndex> step = as_shifted_index(load.args[theirs]);
    const int id = all_[statement].indices[own];
    if (!step || step->id != id || formula_.indices[id].extent != formula_.tensors[load.id].shape[theirs])
      return std::nullopt;
    return step->shift;
  }

  template <typename Visit>
  void for_each_read(const Group& group, const Visit& visit) const {
    for (const size_t i : group) {
      for (const Node* load : loads_in(all_[i].value)) {
        if (is_in(group, *load)) visit(i, *load);
      }
    }
  }

  // In a stencil over time, other indices are shifted too, and in both directions.
  [[nodiscard]] std::string index_of_steps(const Group& group) const {
    std::string best;
    int best_score = 0;
    for (const int id : all_[group[0]].indices) {
      const std::string& name = formula_.indices[id].name;
      bool behind = false, ahead = false, other = false, same = false;
      for_each_read(group, [&](size_t i, const Node& load) {
        const std::optional<int64_t> shift = shift_of(i, load, name);
        (!shift ? other : *shift < 0 ? behind : *shift > 0 ? ahead : same) = true;
      });
      const int score = behind || ahead ? (other ? 2 : behind && ahead ? 3 : same ? 4 : 5) : other ? 1 : 0;
      if (score > best_score) std::tie(best, best_score) = std::tie(name, score);
    }
    return best;
  }

  // In the recurrence's state, up to 2.
  [[nodiscard]] int degree_of(const Node& node, const Group& group, bool& is_summed) const {
    if (node.kind == Node::Kind::Load && is_in(group, node)) return 1;
    std::vector<int> degrees{0};
    for (const Node& arg : node.args) degrees.push_back(degree_of(arg, group, is_summed));
    const int highest = *std::max_element(degrees.begin(), degrees.end());
    if (highest == 0) return 0;
    is_summed |= node.name == "sum";
    if (node.name == "*") return std::min(degrees[1] + degrees[2], 2);
    const bool linear = contains(Strings{"+", "-", "neg", "sum", "rounded"}, node.name) ||
                        (node.name == "/" && degrees[2] == 0) || (node.name == "where" && degrees[1] == 0);
    return linear ? highest : 2;
  }

  // Returns whether it runs backwards.
  [[nodiscard]] bool check_steps(const Group& group, const std::string& steps) const {
    bool backwards = false;
    for_each_read(group, [&](size_t i, const Node& load) {
      const Node::Kind kind = all_[i].value.kind;
      if (kind == Node::Kind::Scatter || kind == Node::Kind::Transform || all_[i].value.name == "grad") {
        fail(at(i), "{}",
             by_user_
                 ? "a scatter, a sort, an FFT or a gradient cannot be part of a recurrence; use a C++ reference"
                 : "this recurrence reads its state at computed places, so it has no derived gradient; write that out");
      }
      if (steps.empty() && places_.at(load.id) >= i) read_too_soon(i, load);
    });
    for_each_read(group, [&](size_t i, const Node& load) {
      const std::optional<int64_t> shift = shift_of(i, load, steps);
      if (!shift) {
        fail(at(i),
             "this recurrence runs along '{0}', and reads '{1}' at no fixed step; give each of its lines the index {0} "
             "with one range, and read at {0} or {0} - 1",
             steps, name_of(load));
      }
      if (*shift > 0 && by_user_) {
        fail(at(i),
             "'{0}' is read at {1} + {2}, ahead of this step; read earlier steps only, and to run backwards, subscript "
             "the inputs with N - 1 - {1}",
             name_of(load), steps, *shift);
      }
      backwards |= *shift > 0;
    });
    return backwards;
  }

  // Within a step, each statement comes after those whose present values it reads.
  Group order_recurrence(const Group& group) {
    const std::string steps = index_of_steps(group);
    const bool backwards = check_steps(group, steps);
    bool is_summed = false, is_linear = true;
    for (const size_t i : group) is_linear &= degree_of(all_[i].value, group, is_summed) <= 1;
    Group ordered, begun;
    const std::function<void(size_t)> place = [&](size_t i) {
      begun.push_back(i);
      for (const Node* load : loads_in(all_[i].value)) {
        if (!is_in(group, *load) || shift_of(i, *load, steps) != 0 || contains(ordered, places_.at(load->id))) continue;
        if (contains(begun, places_.at(load->id))) read_too_soon(i, *load);
        place(places_.at(load->id));
      }
      const int dim = formula_.tensors[all_[i].target].step_dim = dim_named(i, steps);
      all_[i].recurrence = {static_cast<int>(group[0]), all_[i].indices[dim], backwards, is_linear && is_summed};
      ordered.push_back(i);
    };
    for (const size_t i : group) {
      if (!contains(begun, i)) place(i);
    }
    return ordered;
  }

  Formula& formula_;
  std::vector<Statement> all_;
  bool by_user_;
  std::map<int, size_t> places_;  // of each tensor's statement
};

struct FirstAndLater {
  int index;
  const Node *first, *later;
};

// A where() that parts the first step from the others.
std::optional<FirstAndLater> parted_at_first_step(const Node& node) {
  if (node.kind != Node::Kind::Call || node.name != "where") return std::nullopt;
  const Node& test = node.args[0];
  if (test.kind != Node::Kind::Call || test.args.size() != 2 || test.args[0].kind != Node::Kind::Index)
    return std::nullopt;
  const auto is = [&](const char* sign, int64_t value) {
    return test.name == sign && is_integer_node(test.args[1], value);
  };
  if (is(">", 0) || is(">=", 1) || is("!=", 0)) return FirstAndLater{test.args[0].id, &node.args[2], &node.args[1]};
  if (is("==", 0) || is("<", 1)) return FirstAndLater{test.args[0].id, &node.args[1], &node.args[2]};
  return std::nullopt;
}

bool is_step_before(const Node& node, const Statement& statement, int index) {
  if (node.name == "wrapped") return is_step_before(node.args[0], statement, index);
  if (node.kind != Node::Kind::Load || node.id != statement.target || !contains(statement.indices, index)) return false;
  for (size_t dim = 0; dim < node.args.size(); ++dim) {
    const std::optional<ShiftedIndex> at = as_shifted_index(node.args[dim]);
    if (!at || at->id != statement.indices[dim] || at->shift != (at->id == index ? -1 : 0)) return false;
  }
  return true;
}

// The index and the term.
std::optional<std::pair<int, Node>> as_running_sum(const Statement& statement) {
  const std::optional<FirstAndLater> outer = parted_at_first_step(statement.value);
  const Node& sum = outer ? *outer->later : statement.value;
  for (size_t side = 0; side < 2 && sum.kind == Node::Kind::Call && sum.name == "+"; ++side) {
    const Node& term = sum.args[1 - side];
    if (outer && *outer->first == term && is_step_before(sum.args[side], statement, outer->index))
      return {{outer->index, term}};
    const std::optional<FirstAndLater> inner = parted_at_first_step(sum.args[side]);
    if (!outer && inner && is_integer_node(*inner->first, 0) && is_step_before(*inner->later, statement, inner->index))
      return {{inner->index, term}};
  }
  return std::nullopt;
}

// Whether it reads what is not yet defined, at once or through another statement.
bool reads_ahead(const Formula& formula, const Node& node) {
  std::vector<int> read;
  for (const Node* load : loads_in(node)) add_unique(read, load->id);
  for (size_t i = 0; i < read.size(); ++i) {
    if (formula.tensors[read[i]].role == FormulaTensor::Role::Input) continue;
    const Statement* definition = formula.definition(read[i]);
    if (definition == nullptr) return true;
    for (const Node* load : loads_in(definition->value)) add_unique(read, load->id);
  }
  return false;
}

}  // namespace

void order_statements(Formula& formula, Authorship authorship) { StatementSorter(formula, authorship).sort(); }

void rewrite_running_sum(Formula& formula, Statement& statement) {
  const std::optional<std::pair<int, Node>> found = as_running_sum(statement);
  if (!found || reads_ahead(formula, found->second)) return;
  const FormulaIndex steps = formula.indices[found->first];
  const int index = formula.add_index(steps.name + "'", steps.extent);
  statement.value = make_reduction(formula, "sum", {index},
                                   {substituted(found->second, {found->first}, {index_node(index)}),
                                    make_call("<=", {index_node(index), index_node(found->first)}, {})});
}

}  // namespace kgauge
