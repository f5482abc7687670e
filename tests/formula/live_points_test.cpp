#include "formula/live_points.h"

#include <random>

#include "formula/formulas.h"

namespace kgauge {
namespace {

constexpr int64_t kAmpleSteps = int64_t{1} << 24;

// Writes random conditions on i, j and k. No divisor can be zero.
class ConditionWriter {
 public:
  explicit ConditionWriter(uint64_t seed) : random_(seed) {}

  std::string condition(int depth) {
    if (depth == 0 || below(2) == 0)
      return filled(pick({"@ < @", "@ <= @", "@ > @", "@ >= @", "@ == @", "@ != @", "@ <= @ < @", "@"}), 2);
    return filled(pick({"(?) and (?)", "(?) or (?)", "not (?)"}), depth - 1);
  }

 private:
  std::string term(int depth) {
    if (depth == 0) return pick({"i", "j", "k", "i", "j", "-3", "2", "5"});
    return filled(pick({"@",
                        "(@ + @)",
                        "(@ - @)",
                        "(@ * @)",
                        "(@ // 3)",
                        "(@ // -2)",
                        "(@ % 4)",
                        "(@ % -3)",
                        "(@ % (j + 1))",
                        "(@ // (k + 1))",
                        "(@ / 4)",
                        "abs(@)",
                        "(-@)",
                        "min(@, @)",
                        "max(@, @)",
                        "(@)^2",
                        "cdiv(@, 4)",
                        "floor(@ / 2)",
                        "ceil(@ / 4)",
                        "round(@ / 2)",
                        "trunc(@ / 4)",
                        "where(i < j, @, @)"}),
                  depth - 1);
  }
  std::string filled(const std::string& pattern, int depth) {
    std::string text;
    for (const char c : pattern) text += c == '@' ? term(depth) : c == '?' ? condition(depth) : std::string(1, c);
    return text;
  }
  size_t below(size_t count) { return random_() % count; }
  std::string pick(std::initializer_list<const char*> choices) { return choices.begin()[below(choices.size())]; }

  std::mt19937_64 random_;
};

LiveCount live_where(const std::string& ranges, const std::string& condition, bool holds, int64_t most_steps) {
  const Formula formula = formula_over("-> y = f32[]", fmt::format("y = sum[{} if {}](1)", ranges, condition));
  const Node& sum = formula.statements.at(0).value;
  return live_points(formula, sum.over, {{&sum.args.at(1), holds}}, most_steps);
}

// The evaluator of axes shares no arithmetic with the counter.
int count_one_by_one(const Shape& extents, const std::string& condition) {
  const Expr expr = parse_expression(condition, {});
  int live = 0;
  for (int64_t flat = 0; flat < element_count(extents); ++flat) {
    const Shape at = unflatten(extents, flat);
    live += evaluate_number(expr, {{"i", at[0]}, {"j", at[1]}, {"k", at[2]}}, {}) != 0 ? 1 : 0;
  }
  return live;
}

TEST(LivePoints, EqualACountOfEveryPoint) {
  constexpr int kConditions = 300;
  int partly_live = 0;
  for (int seed = 0; seed < kConditions; ++seed) {
    const std::string condition = ConditionWriter(seed).condition(2);
    const Shape extents{1 + seed % 13, 1 + seed % 11, 1 + seed % 3};
    const std::string ranges = fmt::format("i:{}, j:{}, k:{}", extents[0], extents[1], extents[2]);
    const int live = count_one_by_one(extents, condition);
    for (const bool holds : {true, false}) {
      const LiveCount count = live_where(ranges, condition, holds, kAmpleSteps);
      ASSERT_EQ(count.points, holds ? live : element_count(extents) - live) << ranges << " if " << condition;
      ASSERT_TRUE(count.exact) << condition;
    }
    partly_live += live > 0 && live < element_count(extents) ? 1 : 0;
  }
  EXPECT_GT(partly_live, kConditions / 3);
}

TEST(LivePoints, CostTheBoundaryAndNotTheArea) {
  const LiveCount count = live_where("i:4096, j:4096, batch:1000", "j <= i", true, kAmpleSteps);
  EXPECT_EQ(count.points, 1000.0 * 4096 * 4097 / 2);
  EXPECT_LT(count.steps, 100 * 4096);
}

TEST(LivePoints, AreEstimatedWithinTheStepsIfTheBoundaryIsRagged) {
  constexpr int64_t kSteps = 200'000;
  const LiveCount count = live_where("i:2^20, j:2^20", "(i + j) % 2 == 0", true, kSteps);
  EXPECT_FALSE(count.exact);
  EXPECT_NEAR(count.points / 0x1p40, 0.5, 0.05);
  EXPECT_LT(count.steps, kSteps + 100);
}

TEST(LivePoints, AllCountIfTheConditionCannotBeEvaluated) {
  const LiveCount count = live_where("i:10", "tanh(i) > 2", true, kAmpleSteps);
  EXPECT_EQ(count.points, 10);
  EXPECT_FALSE(count.exact);
}

}  // namespace
}  // namespace kgauge
