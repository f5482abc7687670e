#include "measure/sampler.h"

#include <gmock/gmock.h>

#include <random>

#include "measure/interleave.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// A kernel on a clock that only its own launches move.
struct FakeKernel {
  std::function<double(int64_t launch, double now_s)> time_us;
  double resolution_us = 0;
  double now_s = 0;
  int64_t launches = 0;
  int64_t pool = 1;

  Sampled sample(const MeasureOptions& options = {}) {
    const auto take = [&](int64_t count) {
      std::vector<Sample> samples(count);
      for (Sample& sample : samples) {
        sample.span_us = time_us(launches++, now_s);
        now_s += sample.span_us / 1e6;
      }
      return samples;
    };
    return run_sampler({take, [&] { return now_s; }, time_us(0, 0), resolution_us, 1, pool}, options);
  }
};

FakeKernel noisy_kernel(double time_us, double spread) {
  return {[=, random = std::mt19937(1)](int64_t, double) mutable {
    return time_us * std::lognormal_distribution(0.0, spread)(random);
  }};
}

int64_t pool_taking(double cold_us, double warm_us) {
  return pool_for([&](int64_t count) { return std::vector<Sample>(count, {cold_us}); }, warm_us);
}

// Kernels on one clock, which slows by 1% every 10 ms.
std::vector<Sampled> sample_drifting(const std::vector<double>& times_us, const MeasureOptions& options) {
  double now_s = 0;
  TurnSource source{.now_s = [&] { return now_s; }};
  source.take = [&](const std::vector<size_t>& order) {
    std::vector<Sample> samples;
    for (const size_t i : order)
      now_s += samples.emplace_back(Sample{times_us[i] * (1 + std::min(now_s, 1.0))}).span_us / 1e6;
    return samples;
  };
  for (const double time_us : times_us) source.paces.push_back({.estimate_us = time_us, .settles = true});
  return take_turns(source, options, 0, 1);
}

TEST(Sampler, SpreadsDriftOverAllThatTakeTurns) {
  const std::vector<Sampled> both = sample_drifting({500, 500}, {.samples = 200});
  EXPECT_EQ(both[0].samples.size(), 200);
  EXPECT_NEAR(median_of(times_of(both[0].samples)) / median_of(times_of(both[1].samples)), 1, 0.005);
}

TEST(Sampler, GivesEachThatTakesTurnsItsOwnBudget) {
  const std::vector<Sampled> both = sample_drifting({10, 2e6}, {});
  EXPECT_TRUE(both[0].stable);
  EXPECT_GE(both[0].samples.size(), 32);
  EXPECT_EQ(both[1].samples.size(), 4) << "three, and the mirror image of the last";
}

TEST(Sampler, PoolsByTheTimeOfTheLaunchesThatItSamples) {
  EXPECT_EQ(pool_taking(4.3, 2.1), 1);
  EXPECT_EQ(pool_taking(12.7, 7.6), 8);
  EXPECT_EQ(pool_taking(100, 100), 3);
  EXPECT_EQ(pool_taking(900, 900), 1);
}

TEST(Sampler, SettlesOnAKernelWithTwoPeaksByPoolingItsLaunches) {
  const auto two_peaks = [](int64_t launch, double) { return launch % 2 == 0 ? 45.0 : 47.0; };
  EXPECT_FALSE(FakeKernel{two_peaks}.sample().stable);
  FakeKernel pooled{.time_us = two_peaks, .pool = pool_taking(46, 45)};
  const Sampled sampled = pooled.sample();
  EXPECT_TRUE(sampled.stable);
  EXPECT_NEAR(median_of(times_of(sampled.samples)), 46, 0.2);
  EXPECT_LT(pooled.now_s, 0.025);
}

TEST(Sampler, CountsPooledSamplesAndNotTheirLaunches) {
  FakeKernel kernel{.time_us = [](int64_t launch, double) { return static_cast<double>(launch); }, .pool = 200};
  const Sampled sampled = kernel.sample({.warmup = 1, .samples = 2});
  EXPECT_THAT(times_of(sampled.samples),
              testing::ElementsAre(testing::DoubleNear(299.5, 1e-9), testing::DoubleNear(499.5, 1e-9)));
}

TEST(Sampler, StopsEarlyOnASteadyKernel) {
  FakeKernel kernel = noisy_kernel(100, 0.002);
  const Sampled sampled = kernel.sample();
  EXPECT_TRUE(sampled.stable);
  EXPECT_EQ(sampled.samples.size(), 32);
  EXPECT_EQ(kernel.launches, sampled.warmup + 32);
  EXPECT_LT(kernel.now_s, 0.01);
}

TEST(Sampler, DiscardsTheWarmUp) {
  FakeKernel kernel{
      [](int64_t launch, double) { return 100.0 + static_cast<double>(std::max<int64_t>(80 - launch, 0)); }};
  const Sampled sampled = kernel.sample();
  EXPECT_GE(sampled.warmup, 80);
  EXPECT_THAT(times_of(sampled.samples), testing::Each(100));
}

TEST(Sampler, TakesMoreSamplesOfANoisyKernel) {
  const Sampled sampled = noisy_kernel(100, 0.04).sample();
  EXPECT_TRUE(sampled.stable);
  EXPECT_GT(sampled.samples.size(), 200);
  EXPECT_NEAR(median_of(times_of(sampled.samples)), 100, 0.7);
}

TEST(Sampler, MarksTheFigureUnstableWhenTheBudgetIsSpent) {
  FakeKernel kernel = noisy_kernel(1000, 0.3);
  EXPECT_FALSE(kernel.sample({.budget_s = 0.2}).stable);
  EXPECT_NEAR(kernel.now_s, 0.2, 0.03);
}

TEST(Sampler, AcceptsAnIntervalOfOneTick) {
  FakeKernel kernel{[](int64_t launch, double) { return launch % 2 == 0 ? 2.048 : 2.08; }, 0.032};
  EXPECT_TRUE(kernel.sample().stable);
}

TEST(Sampler, TakesFewSamplesOfASlowKernel) {
  const Sampled slow = noisy_kernel(1e6, 0.0001).sample();
  EXPECT_EQ(slow.samples.size(), kLeastSamplesForInterval);
  EXPECT_EQ(slow.warmup, 0);
  const Sampled slower = noisy_kernel(1e7, 0.0001).sample();
  EXPECT_EQ(slower.samples.size(), 3);
  EXPECT_FALSE(slower.stable);
}

TEST(Sampler, KeepsToFixedCounts) {
  FakeKernel kernel = noisy_kernel(1e5, 0.1);
  const Sampled sampled = kernel.sample({.warmup = 7, .samples = 300});
  EXPECT_EQ(sampled.warmup, 7);
  EXPECT_EQ(sampled.samples.size(), 300);
  EXPECT_EQ(kernel.launches, 307);
}

TEST(Sampler, ReportsTheWholeSecondHalfOfASustainedRun) {
  FakeKernel kernel{[](int64_t, double now_s) { return 100 + 10 * now_s; }};
  const std::vector<double> times_us = times_of(kernel.sample({.sustained_s = 4}).samples);
  EXPECT_NEAR(kernel.now_s, 4, 0.1);
  EXPECT_NEAR(times_us.front(), 120, 1);
  EXPECT_NEAR(times_us.back(), 140, 1);
  EXPECT_NEAR(median_of(times_us), 130, 1);
}

}  // namespace
}  // namespace kgauge
