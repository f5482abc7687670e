#include "measure/second_opinion.h"

#include <gmock/gmock.h>

#include <cmath>

#include "device/host_clock.h"
#include "measure/sampler.h"

namespace kgauge {
namespace {

const TimerInfo kEvents{.sample_overhead_us = 20, .call_overhead_us = 4};

bool agree(Reading first, Reading second, const TimerInfo& timer = kEvents) {
  return ask_second_opinion([&] { return first; }, [&] { return second; }, timer, true).agrees;
}

TEST(SecondOpinion, AllowsWhatIsKnownOfTheTimers) {
  EXPECT_TRUE(agree({2.88}, {.span_us = 2.75, .calls = 128}));
  EXPECT_TRUE(agree({2.88}, {.span_us = 4.4, .calls = 128}));
  EXPECT_TRUE(agree({2.88}, {8.3}));
  EXPECT_TRUE(agree({174}, {.span_us = 181, .calls = 5}));
  EXPECT_TRUE(agree({.span_us = 1700, .operations = 600}, {1350}));
}

TEST(SecondOpinion, FindsATimeThatIsTooLongOrTooShort) {
  EXPECT_FALSE(agree({96}, {.span_us = 49, .calls = 10}));
  EXPECT_FALSE(agree({0.7}, {124}));
  EXPECT_FALSE(agree({115}, {.span_us = 106, .calls = 8}));
  EXPECT_FALSE(agree({5}, {.span_us = 215, .host_us = 8, .calls = 128, .host_paced = true}, host_clock_info()));
}

TEST(SecondOpinion, NeverAgreesWithATimerThatSawNothing) { EXPECT_FALSE(agree({0}, {3})); }

TEST(SecondOpinion, AllowsTheHostsTimeOnlyWhereItIsInTheReading) {
  EXPECT_TRUE(agree({10}, {.span_us = 300, .host_us = 295, .host_paced = true}));
  EXPECT_FALSE(agree({10}, {.span_us = 300, .host_us = 295}));
  EXPECT_TRUE(agree({.span_us = 400, .busy_us = 10, .host_paced = true}, {300}));
}

TEST(SecondOpinion, KnowsThatEventsMissSideStreamsAndAddNone) {
  EXPECT_TRUE(agree({.span_us = 100, .side_stream = true}, {3}));
  EXPECT_FALSE(agree({.span_us = 100, .side_stream = true}, {3}, host_clock_info()));
  EXPECT_FALSE(agree({.span_us = 1, .side_stream = true}, {100}));
}

TEST(SecondOpinion, CostsOneTurnAndOutlastsAnInterruptionOrAMovingClock) {
  const auto turns_with = [](const std::function<double(int)>& time_us) {
    int readings = 0;
    const auto read = [&] { return Reading{.span_us = time_us(readings++), .calls = 8}; };
    return ask_second_opinion(read, read, kEvents, true).agrees ? readings / 2 : 0;
  };
  EXPECT_EQ(turns_with([](int) { return 100; }), 1);
  EXPECT_EQ(turns_with([](int reading) { return reading == 0 ? 900 : 100; }), 2);
  EXPECT_GT(turns_with([](int reading) { return 100 + 100 * std::exp(-reading); }), 1);
}

// Returns when it ended, on a clock that only the launches move.
double ramp_with(const std::function<double(double now_s)>& time_us) {
  double now_s = 0;
  const auto take = [&](int64_t count) {
    std::vector<Sample> samples(count);
    for (Sample& sample : samples) now_s += (sample.span_us = time_us(now_s)) / 1e6;
    return samples;
  };
  ramp_up({take, [&] { return now_s; }});
  return now_s;
}

TEST(RampUp, OutlastsTheStepsOfAGovernor) {
  EXPECT_NEAR(ramp_with([](double now_s) { return 400 - 60 * std::min(std::floor(now_s / 0.06), 5.0); }), 0.41, 0.02);
}

TEST(RampUp, EndsSoonOnASteadyDeviceAndAtLastOnAnyOther) {
  EXPECT_NEAR(ramp_with([](double) { return 100; }), 0.1, 0.011);
  EXPECT_NEAR(ramp_with([](double now_s) { return 1000 * std::exp(-now_s); }), 1.5, 0.011);
}

}  // namespace
}  // namespace kgauge
