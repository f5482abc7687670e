// A Measurement on a device whose timers are made up, so that nothing here depends on real time.
#include "measure/measure.h"

#include <gmock/gmock.h>

#include "device/backend.h"
#include "device/bridged.h"

namespace kgauge {
namespace {

using testing::Contains;
using testing::HasSubstr;

struct FakeGpu : BridgedDevice, Callable {
  FakeGpu() : BridgedDevice("fake", "fake", {}) {}

  struct FakeTimer : Timer {
    FakeTimer(FakeGpu& gpu, bool is_first) : gpu(gpu), is_first(is_first) {}
    [[nodiscard]] TimerInfo info() const override {
      return is_first
                 ? TimerInfo{.name = "trace"}
                 : TimerInfo{.name = "events", .least_sample_us = 300, .is_host_clock = true, .call_overhead_us = 4};
    }
    void sample(const std::function<void()>& work) override {
      const int before = gpu.calls;
      work();
      const double calls = gpu.calls - before;
      const double time_us = calls * (is_first ? gpu.traced_us : gpu.true_us);
      samples.push_back({.span_us = time_us, .busy_us = time_us, .host_us = calls * gpu.host_us, .parts = gpu.parts});
    }
    std::vector<Sample> collect() override { return std::exchange(samples, {}); }

    FakeGpu& gpu;
    bool is_first;
    std::vector<Sample> samples;
  };

  std::unique_ptr<Timer> timer() override { return std::make_unique<FakeTimer>(*this, true); }
  std::unique_ptr<Timer> second_timer() override { return std::make_unique<FakeTimer>(*this, false); }
  Clocks clocks() override { return {.core_mhz = 1000}; }
  bool is_contended() override { return shared; }
  Call bind(const std::vector<Span>& /*tensors*/) override {
    return [this] { ++calls; };
  }

  Timing measure(const std::vector<Earlier>& earlier = {}) {
    const Case c{{}, {}, std::make_shared<Problem>(), {.callable = {std::shared_ptr<void>(), this}}};
    Kernel kernel(c, *this, {});
    Copies none(*this, {}, 1);
    Measurement measurement({*this, {}, {{&kernel}}, [&]() -> Copies& { return none; }, {}, earlier}, options);
    doubt = measurement.doubt();
    return measurement.finish(0, run_sampler(measurement.source(0), options), notes);
  }

  double true_us = 100, traced_us = 100, host_us = 3;
  std::vector<KernelTime> parts;
  bool shared = false;
  MeasureOptions options{.warmup = 0, .samples = 6};
  int calls = 0;
  Strings notes;
  std::string doubt;
};

TEST(Measurement, KeepsTheBestTimerWhereTheSecondAgrees) {
  FakeGpu gpu;
  gpu.true_us = 101.5;
  const Timing timing = gpu.measure();
  EXPECT_EQ(timing.timer, "trace");
  EXPECT_DOUBLE_EQ(timing.median_us, 100);
  EXPECT_DOUBLE_EQ(timing.second_opinion.value().time_us, 101.5);
  EXPECT_THAT(gpu.notes, testing::IsEmpty());
}

TEST(Measurement, TakesTheSecondTimerWhereTheFirstIsWrong) {
  for (const double traced_us : {0.0, 0.7, 200.0}) {
    FakeGpu gpu;
    gpu.traced_us = traced_us;
    const Timing timing = gpu.measure();
    EXPECT_EQ(timing.timer, "events");
    EXPECT_DOUBLE_EQ(timing.median_us, 100);
    EXPECT_THAT(gpu.notes, Contains(HasSubstr("where events read 100")));
    EXPECT_EQ(gpu.doubt, "");
  }
}

TEST(Measurement, DoubtsATimeThatTheLastTimerIsTooCoarseFor) {
  FakeGpu gpu;
  gpu.traced_us = 0.5;
  gpu.true_us = 20;
  gpu.measure();
  EXPECT_THAT(gpu.doubt, HasSubstr("too coarse"));
}

TEST(Measurement, GoesByAnEarlierTimingsChoiceOfTimer) {
  FakeGpu gpu;
  gpu.traced_us = 0.7;
  EXPECT_DOUBLE_EQ(gpu.measure({{100, "events"}}).median_us, 100);
}

TEST(Measurement, NamesASharedGpuAndBlamesNoTimerForIt) {
  FakeGpu gpu;
  gpu.shared = true;
  gpu.true_us = 300;
  const Timing timing = gpu.measure();
  EXPECT_EQ(timing.timer, "trace");
  EXPECT_FALSE(timing.stable);
  EXPECT_THAT(gpu.notes, Contains(HasSubstr("another process is using this GPU")));
}

TEST(Measurement, GivesTheHostsTimeBesideTheDevices) {
  FakeGpu gpu;
  EXPECT_FALSE(is_host_bound(gpu.measure()));
  gpu.host_us = 700;
  const Timing timing = gpu.measure();
  EXPECT_DOUBLE_EQ(timing.median_us, 100);
  EXPECT_DOUBLE_EQ(timing.host_us.value(), 700);
  EXPECT_TRUE(is_host_bound(timing));
}

TEST(Measurement, ListsTheKernelsOfACall) {
  FakeGpu gpu;
  EXPECT_TRUE(gpu.measure().kernels.empty());
  gpu.parts = {{"split", 4, 80}, {"merge", 1, 15}};
  const std::vector<KernelTime> kernels = gpu.measure().kernels;
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(fmt::format("{} {} {}", kernels[0].name, kernels[0].count, kernels[0].time_us), "split 4 80");
}

}  // namespace
}  // namespace kgauge
