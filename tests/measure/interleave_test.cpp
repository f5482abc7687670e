#include "measure/interleave.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace kgauge {
namespace {

// Two kernels on a clock that only their own launches move.
struct FakeRivals {
  std::function<double(size_t candidate, int64_t launch)> time_us;
  int64_t copies = 1;
  double now_s = 0;
  int64_t launches = 0;

  double ratio(uint64_t seed = 1) {
    const auto take = [&](const std::vector<size_t>& order) {
      std::vector<Sample> samples;
      for (const size_t candidate : order)
        now_s += samples.emplace_back(Sample{time_us(candidate, launches++)}).span_us / 1e6;
      return samples;
    };
    const std::vector<Sampled> both =
        take_turns({take, [&] { return now_s; }, {{time_us(0, 0)}, {time_us(1, 0)}}, copies}, {}, 0.001, seed);
    return both[1].paired_us.value() / both[0].paired_us.value();
  }
};

double planted(size_t candidate) { return candidate == 1 ? 1.01 : 1; }

TEST(Interleave, SeesOnePercentThroughAClockThatSlowsByAThird) {
  FakeRivals rivals{[](size_t candidate, int64_t launch) {
    return planted(candidate) * (130 - 30 * std::exp(-static_cast<double>(launch) / 200));
  }};
  EXPECT_NEAR(rivals.ratio(), 1.01, 0.001);
}

TEST(Interleave, GivesNeitherSideTheFasterBuffer) {
  for (const int64_t copies : {2, 3, 5}) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
      FakeRivals rivals{[&](size_t, int64_t launch) { return launch % copies == 0 ? 48.0 : 50.0; }, copies};
      EXPECT_NEAR(rivals.ratio(seed), 1, 1e-9) << copies;
    }
  }
}

TEST(Interleave, IgnoresInterruptions) {
  std::mt19937 random(1);
  FakeRivals rivals{
      [&](size_t candidate, int64_t) { return planted(candidate) * 100 + (random() % 20 == 0 ? 3000 : 0); }};
  EXPECT_NEAR(rivals.ratio(), 1.01, 0.001);
}

TEST(Interleave, StopsAtOnceWhenSteadyAndSoonWhenNot) {
  FakeRivals steady{[](size_t, int64_t) { return 100.0; }};
  steady.ratio();
  EXPECT_LT(steady.now_s, 0.02);
  std::mt19937 random(1);
  FakeRivals wild{[&](size_t, int64_t) { return 1000 * std::lognormal_distribution(0.0, 0.3)(random); }};
  wild.ratio();
  EXPECT_NEAR(wild.now_s, 0.22, 0.03);
}

TEST(Interleave, TakesFewLongTurnsBesideAPoolThatSpins) {
  for (const MeasureOptions& options : {MeasureOptions{}, MeasureOptions{.samples = 100}}) {
    double now_s = 0;
    size_t last = 0;
    int waits = 0;
    const auto take = [&](const std::vector<size_t>& order) {
      std::vector<Sample> samples;
      for (const size_t candidate : order) {
        const bool wakes = std::exchange(last, candidate) != candidate;
        waits += wakes && candidate == 1 ? 1 : 0;
        now_s += (wakes && candidate == 1 ? 0.1 : 0) + samples.emplace_back(Sample{wakes ? 900.0 : 200}).span_us / 1e6;
      }
      return samples;
    };
    const auto both =
        take_turns({take, [&] { return now_s; }, {{200, 0, 1, true, 0.1}, {200, 0, 1, true}}}, options, 0, 1);
    EXPECT_LE(waits, 4);
    for (const Sampled& each : both)
      EXPECT_THAT(times_of(each.samples), testing::AllOf(testing::SizeIs(testing::Ge(32)), testing::Each(200)));
  }
}

}  // namespace
}  // namespace kgauge
