// Whole suites on a simulated machine and a fake clock.
#include "gate/rounds.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "gate/verdicts.h"

namespace kgauge {
namespace {

// All sizes are logarithms of times.
struct SimulatedMachine {
  const char* name;
  double between_processes = 0.005;
  double tail_freedom = 3;  // of Student's t, which that noise follows
  double drift = 0;         // a random step, and half as much of a steady climb, from each run to the next
  double second_runs_slower = 0;
  double stall_chance = 0;  // of a run that takes up to twice as long
};

struct SimulatedSuite {
  SimulatedMachine machine;
  GateOptions options;
  double slowdown = 0;  // of the first case
  int cases = 20;

  Comparison run(std::mt19937_64& random) const {
    Comparison comparison{.options = options};
    comparison.pairs.resize(
        cases, Pair{.base = {Side::State::Sound}, .head = {Side::State::Sound}, .pairing = Pairing::Processes});
    std::student_t_distribution noise(machine.tail_freedom);
    std::uniform_real_distribution share;
    double now_s = 0;
    bool head_first = false;
    const RoundSource source = [&](int round) {
      head_first = round % 2 == 0 ? random() % 2 == 0 : !head_first;
      const double later = machine.second_runs_slower + machine.drift * (0.5 + std::normal_distribution()(random));
      const auto own_noise = [&] {
        return machine.between_processes * noise(random) +
               (share(random) < machine.stall_chance ? 0.7 * share(random) : 0);
      };
      bool ran = false;
      for (Pair& pair : comparison.pairs) {
        if (!pair.is_open()) continue;
        const double real = &pair == &comparison.pairs[0] ? std::log1p(slowdown) : 0;
        pair.log_ratios.push_back(real + own_noise() - own_noise() + (head_first ? -later : later));
        ran = true;
      }
      now_s += 1;
      return ran;
    };
    run_rounds(comparison, {source}, [&] { return now_s; });
    conclude(comparison);
    return comparison;
  }

  [[nodiscard]] int blocked_of(int suites) const {
    std::mt19937_64 random(7);
    int blocked = 0;
    for (int i = 0; i < suites; ++i) blocked += exit_code(run(random)) == 1 ? 1 : 0;
    return blocked;
  }
};

class FalseAlarms : public testing::TestWithParam<SimulatedMachine> {};

TEST_P(FalseAlarms, BlockAtMostOneUnchangedSuiteInAHundred) {
  constexpr int kSuites = 2000;
  for (const double threshold : {0.0, 0.02}) {
    const int blocked = SimulatedSuite{GetParam(), {.threshold = threshold}}.blocked_of(kSuites);
    EXPECT_LE(blocked, kSuites / 100) << threshold;
    fmt::print("{}, threshold {}: {} of {} suites block\n", GetParam().name, threshold, blocked, kSuites);
  }
}

INSTANTIATE_TEST_SUITE_P(Simulated, FalseAlarms,
                         testing::Values(SimulatedMachine{.name = "normal", .tail_freedom = 1000},
                                         SimulatedMachine{
                                             .name = "heavy_tails", .between_processes = 0.02, .tail_freedom = 1.5},
                                         SimulatedMachine{.name = "drift", .drift = 0.005},
                                         SimulatedMachine{"everything", 0.02, 3, 0.01, 0.01, 0.05}),
                         [](const auto& machine) { return machine.param.name; });

TEST(Rounds, SeeOnePercentAmongTwentyCases) {
  const SimulatedMachine gpu{.between_processes = 0.003, .tail_freedom = 10};
  EXPECT_GE((SimulatedSuite{gpu, {.threshold = 0.005}, 0.01}.blocked_of(200)), 196);
}

TEST(Rounds, SeldomCallASlowdownJustAboveTheThresholdNeutral) {
  std::mt19937_64 random(1);
  int missed = 0;
  for (int i = 0; i < 1000; ++i)
    missed += SimulatedSuite{{.between_processes = 0.003}, {}, 0.0201}.run(random).pairs[0].verdict == Verdict::Neutral
                  ? 1
                  : 0;
  EXPECT_LE(missed, 10);
}

TEST(Rounds, StopAtTheFirstLookWhenAllIsPlain) {
  std::mt19937_64 random(1);
  const Comparison comparison = SimulatedSuite{{.between_processes = 0.0001}, {}, 0.5}.run(random);
  EXPECT_EQ(comparison.pairs[0].verdict, Verdict::Regression);
  EXPECT_EQ(comparison.pairs[1].verdict, Verdict::Neutral);
  for (const Pair& pair : comparison.pairs) EXPECT_EQ(pair.trials(), 5);
}

TEST(Rounds, EndWithTheBudgetAndSayWhatCouldHaveBeenSeen) {
  std::mt19937_64 random(1);
  for (const auto& [budget_s, rounds] : {std::pair{0.0, 5}, {8.0, 8}, {1000.0, 40}}) {
    const Pair pair = SimulatedSuite{{.between_processes = 0.3}, {.budget_s = budget_s}}.run(random).pairs[0];
    EXPECT_EQ(pair.trials(), rounds);
    EXPECT_EQ(pair.verdict, Verdict::Noisy);
    EXPECT_THAT(pair.reason, testing::HasSubstr("the smallest change that could have been seen is"));
  }
}

}  // namespace
}  // namespace kgauge
