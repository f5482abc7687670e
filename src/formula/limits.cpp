#include "formula/limits.h"

#include <algorithm>

#include "formula/operations.h"

namespace kgauge {
namespace {

std::vector<Node> conjuncts_of(const Node& condition) {
  if (condition.kind != Node::Kind::Call || condition.name != "and") return {condition};
  std::vector<Node> all = conjuncts_of(condition.args[0]);
  append(all, conjuncts_of(condition.args[1]));
  return all;
}

std::vector<Node> conditions_of(const Node& reduction) {
  return reduction.kind == Node::Kind::Reduce && reduction.args.size() > 1 ? conjuncts_of(reduction.args[1])
                                                                           : std::vector<Node>{};
}

// Empty unless it compares the index with an integer that uses none of `unknown`.
Limits limits_from(const Node& comparison, int index, const std::vector<int>& unknown) {
  const std::string& sign = comparison.name;
  if (comparison.number != Number::Integer || !contains(Strings{"<", "<=", ">", ">=", "=="}, sign)) return {};
  for (const size_t side : {0, 1}) {
    const Node& own = comparison.args[side];
    const Node& other = comparison.args[1 - side];
    const std::vector<int> used = free_indices(other);
    if (own.kind != Node::Kind::Index || own.id != index || other.is_u64 ||
        std::find_first_of(used.begin(), used.end(), unknown.begin(), unknown.end()) != used.end())
      continue;
    // The largest integer is a usual way to say that there is no limit, and must not wrap.
    const Node capped = as_shifted_index(other) ? other : make_call("min", {other, integer_node(int64_t{1} << 62)}, {});
    const Node next = make_call("+", {capped, integer_node(1)}, {});
    if (sign == "==") return {{other}, {next}};
    const bool inclusive = sign.size() == 2;
    if ((sign[0] == '<') == (side == 0)) return {{}, {inclusive ? next : other}};
    return {{inclusive ? other : next}, {}};
  }
  return {};
}

}  // namespace

Limits limits_of(const Node& reduction, int index) {
  const std::vector<int> inner(std::find(reduction.over.begin(), reduction.over.end(), index), reduction.over.end());
  Limits all;
  bool guarded = false;
  for (const Node& condition : conditions_of(reduction)) {
    // An earlier condition may be what keeps a later one's subscripts in range.
    const Limits own = guarded && !loads_in(condition).empty() ? Limits{} : limits_from(condition, index, inner);
    guarded |= own.first.empty() && own.end.empty();
    append(all.first, own.first);
    append(all.end, own.end);
  }
  return all;
}

std::optional<Scan> as_scan(const Node& reduction) {
  const std::vector<Node> conditions = conditions_of(reduction);
  for (size_t i = 0; i < conditions.size() && reduction.over.size() == 1; ++i) {
    const Limits limits = limits_from(conditions[i], reduction.over[0], reduction.over);
    if (limits.first.size() + limits.end.size() != 1) continue;
    const std::optional<ShiftedIndex> limit = as_shifted_index(limits.end.empty() ? limits.first[0] : limits.end[0]);
    if (!limit) continue;
    std::vector<Node> others = conditions;
    others.erase(others.begin() + static_cast<int64_t>(i));
    Node rest = reduction;
    rest.args.resize(1);
    if (!others.empty()) rest.args.push_back(conjunction(others));
    if (!contains(free_indices(rest), limit->id))
      return Scan{limit->id, limit->shift, limits.end.empty(), std::move(rest)};
  }
  return std::nullopt;
}

std::optional<Segments> as_segments(const Node& reduction) {
  if (conditions_of(reduction).size() != 2) return std::nullopt;
  for (const int index : reduction.over) {
    const Limits limits = limits_of(reduction, index);
    if (limits.first.size() != 1 || limits.end.size() != 1) continue;
    const Node& first = limits.first[0];
    Node end = limits.end[0];
    if (first.kind != Node::Kind::Load || end.kind != Node::Kind::Load || first.args.empty() || end.args.empty())
      continue;
    const std::optional<ShiftedIndex> next = as_shifted_index(end.args.back());
    if (!next || next->shift != 1 || first.args.back().kind != Node::Kind::Index || first.args.back().id != next->id)
      continue;
    end.args.back() = first.args.back();
    if (end == first) return Segments{next->id, index, first};
  }
  return std::nullopt;
}

double terms_for_a_result(const Formula& formula, const Node& node) {
  const double terms = approximate_elements(formula.extents(node.over));
  if (node.kind != Node::Kind::Reduce) return 1;
  if (const std::optional<Scan> scan = as_scan(node))
    return terms / static_cast<double>(formula.indices[scan->along].extent);
  const std::optional<Segments> segments = as_segments(node);
  return segments ? terms / static_cast<double>(formula.indices[segments->along].extent) : terms;
}

}  // namespace kgauge
