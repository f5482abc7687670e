#include "stats/summary.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

namespace kgauge {
namespace {

std::vector<double> one_to(size_t count) {
  std::vector<double> samples(count);
  std::iota(samples.rbegin(), samples.rend(), 1.0);
  return samples;
}

TEST(SampleSummary, GivesTheMedianMeanMinimumAndTenthPercentile) {
  const Summary summary = summarize({100, 2, 1, 4, 3, 10});
  EXPECT_EQ(summary.median, 3.5);
  EXPECT_EQ(summary.mean, 20);
  EXPECT_EQ(summary.min, 1);
  EXPECT_EQ(summary.p10, 1.5);
  EXPECT_EQ(median_of({9, 1, 2}), 2);
}

TEST(SampleSummary, GivesTooFewSamplesTheirWholeRange) {
  for (size_t count = 1; count <= kLeastSamplesForInterval; ++count)
    EXPECT_EQ(summarize(one_to(count)).ci, (std::array{1.0, static_cast<double>(count)}));
}

// With chance C(n, k) / 2^n, k samples lie below the median.
TEST(SampleSummary, TakesTheNarrowestRanksThatCover95Percent) {
  for (size_t n = kLeastSamplesForInterval; n <= 300; ++n) {
    double chance = std::ldexp(1, -static_cast<int>(n));
    double tail = chance;
    double rank = 0;
    for (; tail <= 0.025; tail += chance) {
      ++rank;
      chance *= (static_cast<double>(n) + 1 - rank) / rank;
    }
    ASSERT_EQ(summarize(one_to(n)).ci, (std::array{rank, static_cast<double>(n) + 1 - rank})) << n;
  }
}

TEST(SampleSummary, IntervalCoversTheMedianOfAnyDistribution) {
  using Quantile = double (*)(double);
  const std::array<Quantile, 4> distributions{[](double u) { return u; }, [](double u) { return 1 / (1 - u); },
                                              [](double u) { return u < 0.6 ? u : 100 + u; },
                                              [](double u) { return std::floor(5 * u); }};
  constexpr int kTrials = 1000;
  constexpr int kLeastCovered = 930;  // three standard errors below 95%
  std::mt19937_64 random(1);
  for (const Quantile quantile : distributions) {
    for (const size_t count : {6, 17, 100}) {
      int covered = 0;
      for (int trial = 0; trial < kTrials; ++trial) {
        std::vector<double> samples(count);
        for (double& sample : samples) sample = quantile(static_cast<double>(random() >> 11) * 0x1p-53);
        const Summary summary = summarize(samples);
        covered += summary.ci[0] <= quantile(0.5) && quantile(0.5) <= summary.ci[1] ? 1 : 0;
      }
      EXPECT_GE(covered, kLeastCovered) << count << " samples with the median " << quantile(0.5);
    }
  }
}

TEST(IsNarrow, NeedsBothSidesWithinTheShare) {
  EXPECT_TRUE(is_narrow({.median = 128, .ci = {127, 129}}, 1.0 / 128, 0));
  EXPECT_FALSE(is_narrow({.median = 128, .ci = {126.5, 128}}, 1.0 / 128, 0));
  EXPECT_FALSE(is_narrow({.median = 128, .ci = {128, 129.5}}, 1.0 / 128, 0));
}

TEST(IsNarrow, AcceptsOneTickOfTheTimerButNotTwo) {
  EXPECT_TRUE(is_narrow({.median = 1, .ci = {1, 1.033}}, 0.005, 0.032));
  EXPECT_FALSE(is_narrow({.median = 1, .ci = {0.968, 1.032}}, 0.005, 0.032));
  EXPECT_TRUE(is_narrow({}, 0.005, 0));
}

}  // namespace
}  // namespace kgauge
