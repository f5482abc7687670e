#include "gate/verdicts.h"

#include <gmock/gmock.h>

namespace kgauge {
namespace {

using State = Side::State;

Pair judged(const Pair& pair, const GateOptions& options = {}) {
  Comparison comparison{.options = options, .pairs = {pair}};
  conclude(comparison);
  return comparison.pairs.at(0);
}

Pair pair_of(State base, State head, Change change = {0, -0.001, 0.001}) {
  Pair pair{{.id = "b/k/n=1", .benchmark = "b", .kernel = "k"},
            {.state = base, .times_us = {1}},
            {.state = head, .times_us = {1}},
            Pairing::Processes};
  pair.log_ratios = {0, 0, 0};
  pair.change = change;
  return pair;
}

Pair less_accurate(Pair pair) {
  pair.base.errors["e"] = {1e-3};
  pair.head.errors["e"] = {3e-3};
  return pair;
}

constexpr Change kSlower{0.1, 0.09, 0.11}, kFaster{-0.1, -0.11, -0.09}, kUndecided{0, -0.1, 0.1};

TEST(Verdicts, FollowFromTheStatesOfTheSides) {
  for (const State base : {State::Absent, State::Skipped, State::Sound, State::Broken}) {
    const bool ran = base == State::Sound || base == State::Broken;
    EXPECT_EQ(judged(pair_of(base, State::Broken)).verdict, Verdict::Correctness);
    EXPECT_EQ(judged(pair_of(base, State::Sound)).verdict, base == State::Sound ? Verdict::Neutral : Verdict::New);
    for (const State head : {State::Absent, State::Skipped})
      EXPECT_EQ(judged(pair_of(base, head)).verdict, ran ? std::optional(Verdict::Missing) : std::nullopt);
  }
}

TEST(Verdicts, TakeTheFirstRowThatFits) {
  Pair pair = less_accurate(pair_of(State::Sound, State::Sound, kSlower));
  EXPECT_EQ(judged(pair).verdict, Verdict::Regression);
  pair.identical = true;
  EXPECT_THAT(judged(pair).reason, testing::HasSubstr("something else has changed"));
  pair.change = kUndecided;
  EXPECT_EQ(judged(pair).verdict, Verdict::Unchanged);
  EXPECT_EQ(judged(pair, {.always_measure = true}).verdict, Verdict::Noisy);
  pair.difference = first_difference({{"shape", "x[1]"}}, {{"shape", "x[2]"}});
  EXPECT_EQ(judged(pair).verdict, Verdict::New);
  EXPECT_THAT(judged(pair).reason, testing::HasSubstr("the shape changed from x[1] to x[2]"));
  EXPECT_FALSE(judged(pair).change);

  const Pair faster = pair_of(State::Sound, State::Sound, kFaster);
  EXPECT_EQ(judged(faster).verdict, Verdict::Improvement);
  EXPECT_EQ(judged(less_accurate(faster)).verdict, Verdict::Numerics);
  EXPECT_EQ(judged(less_accurate(faster), {.error_factor = 4}).verdict, Verdict::Improvement);
}

TEST(Verdicts, BlockAsTheFlagsSay) {
  const Pair missing = pair_of(State::Sound, State::Absent);
  EXPECT_TRUE(judged(missing).blocks);
  EXPECT_TRUE(judged(missing, {.allow_missing = {"other*"}}).blocks);
  EXPECT_FALSE(judged(missing, {.allow_missing = {"other*", "b/k/*"}}).blocks);
  const Pair noisy = pair_of(State::Sound, State::Sound, kUndecided);
  EXPECT_FALSE(judged(noisy).blocks);
  EXPECT_TRUE(judged(noisy, {.fail_on_noisy = true}).blocks);
  EXPECT_FALSE(judged(less_accurate(noisy)).blocks);
  EXPECT_TRUE(judged(less_accurate(noisy), {.fail_on_numerics = true}).blocks);
  EXPECT_TRUE(judged(less_accurate(noisy), {.fail_on_noisy = true}).blocks);
}

TEST(Verdicts, GiveAWrongSideNoTime) {
  const Pair pair = judged(pair_of(State::Sound, State::Broken, kFaster));
  EXPECT_TRUE(pair.head.times_us.empty());
  EXPECT_FALSE(pair.change);
}

TEST(Verdicts, CallACaseThatIsNoLongerTimedMissing) {
  Pair pair = pair_of(State::Sound, State::Sound);
  pair.head.timed = false;
  EXPECT_EQ(judged(pair).verdict, Verdict::Missing);
}

TEST(Verdicts, ExitWithThreeIfThereIsNone) {
  Comparison comparison{.pairs = {pair_of(State::Skipped, State::Skipped)}};
  conclude(comparison);
  EXPECT_EQ(exit_code(comparison), 3);
}

}  // namespace
}  // namespace kgauge
