#include "device/timer.h"

#include <gtest/gtest.h>

namespace kgauge {
namespace {

TEST(SampleTimes, CountOverlapsOnceAndGapsOnlyInTheSpan) {
  Sample sample;
  set_times(sample, {{9000, 10000}, {1000, 4000}, {2000, 3000}, {3500, 5000}});
  EXPECT_EQ(sample.span_us, 9);
  EXPECT_EQ(sample.busy_us, 5);
}

}  // namespace
}  // namespace kgauge
