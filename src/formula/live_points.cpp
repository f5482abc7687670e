#include "formula/live_points.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace kgauge {
namespace {

// The work at least quadruples with each pass along a diagonal, so the earlier passes add a third to the last.
constexpr int kDepthPerPass = 4;

struct Interval {
  double low, high;

  [[nodiscard]] bool is_point() const { return low == high; }
  [[nodiscard]] bool never_zero() const { return low > 0 || high < 0; }
  [[nodiscard]] bool always_zero() const { return low == 0 && high == 0; }
};

constexpr Interval kAnything{-std::numeric_limits<double>::max(), std::numeric_limits<double>::max()};

Interval truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

// For an operation that is monotonic in each operand.
template <typename Operation>
Interval at_corners(Interval a, Interval b, Operation operation) {
  const auto [low, high] = std::minmax(
      {operation(a.low, b.low), operation(a.low, b.high), operation(a.high, b.low), operation(a.high, b.high)});
  return std::isfinite(low) && std::isfinite(high) ? Interval{low, high} : kAnything;
}

Interval binary_interval(const std::string& op, Interval a, Interval b) {
  if (op == "<=") return truth(a.high <= b.low, a.low > b.high);
  if (op == "<") return truth(a.high < b.low, a.low >= b.high);
  if (op == ">=") return binary_interval("<=", b, a);
  if (op == ">") return binary_interval("<", b, a);
  if (op == "+") return at_corners(a, b, std::plus<>());
  if (op == "-") return at_corners(a, b, std::minus<>());
  if (op == "*") return at_corners(a, b, std::multiplies<>());
  if (op == "and") return truth(a.never_zero() && b.never_zero(), a.always_zero() || b.always_zero());
  if (op == "or") return truth(a.never_zero() || b.never_zero(), a.always_zero() && b.always_zero());
  if (op == "min") return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (op == "max") return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (op == "==" || op == "!=") {
    const Interval gap = binary_interval("-", a, b);
    return op == "==" ? truth(gap.always_zero(), gap.never_zero()) : truth(gap.never_zero(), gap.always_zero());
  }
  if (!b.never_zero()) return kAnything;
  if (op == "/") return at_corners(a, b, std::divides<>());
  const Interval quotient = at_corners(a, b, [](double x, double y) { return std::floor(x / y); });
  if (op == "//") return quotient;
  if (op != "%") return kAnything;
  if (quotient.is_point()) return binary_interval("-", a, binary_interval("*", b, quotient));
  return {std::min(b.low, 0.0), std::max(b.high, 0.0)};
}

class PointCounter {
 public:
  PointCounter(const Formula& formula, const std::vector<Guard>& guards) : guards_(guards) {
    for (const FormulaIndex& index : formula.indices) box_.push_back({0, static_cast<double>(index.extent - 1)});
    for (const Guard& guard : guards) {
      for (const int id : free_indices(*guard.condition)) add_unique(guarded_, id);
    }
  }

  [[nodiscard]] const std::vector<int>& guarded() const { return guarded_; }

  // Each pass halves the boxes further. If the steps run out, the last whole pass is the estimate.
  LiveCount count(int64_t most_steps) {
    LiveCount best;
    for (int depth = 0;; depth += kDepthPerPass) {
      sampled_ = undecided_ = false;
      const double points = count_in_box(depth, depth == 0 ? std::numeric_limits<int64_t>::max() : most_steps);
      if (depth == 0 || steps_ <= most_steps) best = {points, !sampled_ && !undecided_};
      best.steps = steps_;
      if (!sampled_ || steps_ > most_steps) return best;
    }
  }

 private:
  // Whether the box is all live or all dead, if that can be told.
  std::optional<bool> verdict() {
    bool certain = true;
    for (const Guard& guard : guards_) {
      const Interval value = range_of(*guard.condition);
      if (guard.holds ? value.always_zero() : value.never_zero()) return false;
      certain &= guard.holds ? value.never_zero() : value.always_zero();
    }
    return certain ? std::optional(true) : std::nullopt;
  }

  // A fixed place in each box would fall in step with a periodic condition.
  bool is_live_at_random_point() {
    sides_.clear();
    for (const int id : guarded_) {
      sides_.push_back(box_[id]);
      const auto length = static_cast<uint64_t>(box_[id].high - box_[id].low) + 1;
      box_[id].high = box_[id].low += static_cast<double>(random_() % length);
    }
    const bool live = verdict().value_or(true);
    for (size_t i = 0; i < guarded_.size(); ++i) box_[guarded_[i]] = sides_[i];
    return live;
  }

  double count_in_box(int depth, int64_t most_steps) {
    const std::optional<bool> live = steps_ > most_steps ? false : verdict();
    if (live == false) return 0;
    double points = 1;
    Interval* widest = nullptr;
    for (const int id : guarded_) {
      Interval& side = box_[id];
      points *= side.high - side.low + 1;
      if (widest == nullptr || side.high - side.low > widest->high - widest->low) widest = &side;
    }
    undecided_ |= !live && points == 1;
    if (live || points == 1) return points;
    sampled_ |= depth == 0;
    if (depth == 0) return is_live_at_random_point() ? points : 0;
    const Interval whole = *widest;
    const double middle = std::floor((whole.low + whole.high) / 2);
    *widest = {whole.low, middle};
    const double lower = count_in_box(depth - 1, most_steps);
    *widest = {middle + 1, whole.high};
    const double upper = count_in_box(depth - 1, most_steps);
    *widest = whole;
    return lower + upper;
  }

  Interval range_of(const Node& node) {
    ++steps_;
    if (node.kind == Node::Kind::Index) return box_[node.id];
    if (node.kind == Node::Kind::Constant) {
      const double value = node.number == Number::Integer ? static_cast<double>(node.integer) : node.real;
      return {value, value};
    }
    if (node.kind != Node::Kind::Call) return kAnything;
    const Interval a = range_of(node.args[0]);
    if (node.args.size() == 2) return binary_interval(node.name, a, range_of(node.args[1]));
    if (node.name == "neg") return {-a.high, -a.low};
    if (node.name == "not") return truth(a.always_zero(), a.never_zero());
    if (node.name == "abs") return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)};
    if (node.name == "floor") return {std::floor(a.low), std::floor(a.high)};
    if (node.name == "ceil") return {std::ceil(a.low), std::ceil(a.high)};
    if (node.name == "round") return {std::rint(a.low), std::rint(a.high)};
    if (node.name == "trunc") return {std::trunc(a.low), std::trunc(a.high)};
    if (node.name == "sqrt" && a.low >= 0) return {std::sqrt(a.low), std::sqrt(a.high)};
    if (node.name == "power") {
      Interval product{1, 1};
      for (int64_t i = 0; i < node.integer; ++i, ++steps_) product = at_corners(product, a, std::multiplies<>());
      return product;
    }
    if (node.name == "where" && (a.never_zero() || a.always_zero())) return range_of(node.args[a.never_zero() ? 1 : 2]);
    return kAnything;
  }

  const std::vector<Guard>& guards_;
  std::vector<Interval> box_;
  std::vector<int> guarded_;
  std::vector<Interval> sides_;  // of the box, while a point stands in for it
  std::mt19937_64 random_;
  int64_t steps_ = 0;
  bool sampled_ = false, undecided_ = false;
};

}  // namespace

LiveCount live_points(const Formula& formula, const std::vector<int>& domain, const std::vector<Guard>& guards,
                      int64_t most_steps) {
  PointCounter counter(formula, guards);
  std::vector<int> others = domain;
  std::erase_if(others, [&](int id) { return contains(counter.guarded(), id); });
  LiveCount count = counter.count(most_steps);
  count.points *= approximate_elements(formula.extents(others));
  return count;
}

}  // namespace kgauge
