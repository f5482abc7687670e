#include "stats/change.h"

#include <gmock/gmock.h>

#include <cmath>

#include "stats/sequential.h"

namespace kgauge {
namespace {

TEST(Change, NeedsBothAClearIntervalAndALargeEstimate) {
  EXPECT_EQ(speed_of({0.05, 0.001, 0.1}, 0.02), Speed::Slower);
  EXPECT_EQ(speed_of({0.05, -0.001, 0.1}, 0.02), Speed::Unknown);
  EXPECT_EQ(speed_of({0.01, 0.009, 0.011}, 0.02), Speed::Same);
  EXPECT_EQ(speed_of({0.015, 0.005, 0.025}, 0.02), Speed::Unknown);
  EXPECT_EQ(speed_of({-0.05, -0.1, -0.001}, 0.02), Speed::Faster);
  EXPECT_EQ(speed_of({-0.05, -0.11, 0.01}, 0.02), Speed::Same);
}

TEST(Change, GivesStudentsInterval) {
  // The mean is 2.5 and its standard error 0.6455. Tables give 3.182 for 2.5% and three degrees of freedom.
  const Change change = paired_change({1, 2, 3, 4}, {.alpha = 0.05, .threshold = 0});
  EXPECT_DOUBLE_EQ(change.estimate, 2.5);
  EXPECT_NEAR(change.high - 2.5, 3.182 * 0.6455, 1e-3);
  EXPECT_NEAR(2.5 - change.low, 3.182 * 0.6455, 1e-3);
}

TEST(Change, IsNotBlindedByOneOutlier) {
  const TestLevel level{.alpha = 0.001, .threshold = 0.02};
  EXPECT_EQ(speed_of(paired_change({0.1, 0.101, -2, 0.099, 0.1}, level), 0.02), Speed::Slower);
  EXPECT_EQ(speed_of(unpaired_change({0, 0.002, 3, -0.002, 0}, {0.1, 0.102, 0.098, 0.1, 0.1}, level), 0.02),
            Speed::Slower);
}

TEST(Change, LetsTheRankTestDecideExactly) {
  // Two outliers a side defeat both t-tests. Five above five has a chance of 1 in 252, and the rank test gets half of
  // alpha.
  const std::vector<double> base{0, -0.01, -0.02, -50, -60};
  const std::vector<double> head{0.1, 0.11, 0.12, 50, 60};
  EXPECT_GT(unpaired_change(base, head, {2.0 / 251, 0.02}).low, 0);
  EXPECT_LT(unpaired_change(base, head, {2.0 / 253, 0.02}).low, 0);
}

TEST(Change, GivesNoIntervalForTwoTrials) {
  EXPECT_TRUE(std::isinf(paired_change({1, 1}, {0.01, 0}).low));
  EXPECT_TRUE(std::isinf(unpaired_change({0, 0}, {1, 1, 1}, {0.01, 0}).low));
}

TEST(Sequential, LooksOnlyAtPlannedCountsOrAtTheLast) {
  EXPECT_THAT(planned_looks(40), testing::ElementsAre(5, 7, 10, 13, 17, 23, 30, 40));
  EXPECT_THAT(planned_looks(3), testing::ElementsAre(3));
  const TestLevel level{0.005, 0.02};
  EXPECT_FALSE(look_at(std::vector(4, 0.5), level, {1, 40}, false));
  EXPECT_TRUE(look_at(std::vector(5, 0.5), level, {1, 40}, false));
  EXPECT_FALSE(look_at(std::vector(6, 0.5), level, {1, 40}, false));
  EXPECT_TRUE(look_at(std::vector(6, 0.5), level, {1, 40}, true));
}

}  // namespace
}  // namespace kgauge
