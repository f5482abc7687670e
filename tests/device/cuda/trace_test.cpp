// The CUDA timers' logic, on a simulated stream and clock. These need no GPU.
#include "device/cuda/trace.h"

#include <gtest/gtest.h>

namespace kgauge {
namespace {

constexpr uint32_t kOurStream = 7;
constexpr uint64_t kNsInUs = 1000;

Activity kernel_record(uint32_t correlation, uint64_t start_us, uint64_t end_us, std::string_view name = "k",
                       uint32_t stream = kOurStream) {
  return {Activity::Kind::Kernel, correlation, stream, {start_us * kNsInUs, end_us * kNsInUs, name}};
}

std::vector<Sample> traced(const std::vector<Activity>& records,
                           const std::vector<std::pair<uint32_t, uint32_t>>& markers) {
  std::vector<Bracket> brackets;
  brackets.reserve(markers.size());
  for (const auto& [first, last] : markers) brackets.push_back({first, last, {0, Pacer::Hold::Kept}});
  return samples_of(records, brackets, {kOurStream});
}

TEST(CudaTrace, LeavesOutWhatRunsBetweenSamples) {
  const auto samples =
      traced({kernel_record(6, 51, 60), kernel_record(2, 1, 11), kernel_record(4, 12, 50)}, {{1, 3}, {5, 7}});
  EXPECT_EQ(samples[0].span_us, 10);
  EXPECT_EQ(samples[1].span_us, 9);
  EXPECT_TRUE(samples[0].parts.empty());
}

TEST(CudaTrace, DoesNotChargeADependentLaunchForTheKernelInFront) {
  const auto samples = traced(
      {kernel_record(2, 1, 50), kernel_record(5, 3, 99), kernel_record(8, 52, 148), kernel_record(9, 101, 160, "tail")},
      {{1, 3}, {4, 6}, {7, 10}});
  EXPECT_EQ(samples[1].span_us, 49);
  EXPECT_EQ(samples[2].span_us, 61);
  EXPECT_EQ(samples[2].parts.at(1).time_us, 12);
}

TEST(CudaTrace, LetsASideStreamOverlap) {
  const Sample sample = traced({kernel_record(2, 1, 51), kernel_record(3, 2, 62, "side", 9)}, {{1, 4}}).at(0);
  EXPECT_TRUE(sample.side_stream);
  EXPECT_EQ(sample.span_us, 61);
  EXPECT_EQ(sample.parts.at(1).time_us, 60);
}

TEST(CudaTrace, TakesAGraphThatLeftNoRecordForWork) {
  const auto samples = traced({{Activity::Kind::GraphLaunch, 2},
                               {Activity::Kind::GraphLaunch, 5},
                               kernel_record(5, 1, 3),
                               kernel_record(5, 4, 6)},
                              {{1, 3}, {4, 6}, {7, 8}});
  EXPECT_TRUE(samples[0].uncounted && samples[0].kernels == 1 && !samples[0].lost);
  EXPECT_TRUE(!samples[1].uncounted && samples[1].kernels == 2 && !samples[1].side_stream);
  EXPECT_EQ(samples[2].kernels, 0);
}

TEST(CudaTrace, LosesASampleWhoseRecordHasNoTime) {
  EXPECT_TRUE(traced({kernel_record(2, 0, 0)}, {{1, 3}}).at(0).lost);
}

// A stream whose kernels take 2 µs with 1 µs between them, behind a queue of 1000, and a host that takes `host_us` to
// launch each.
struct SimulatedStream {
  uint64_t host_us = 6;
  uint64_t now_us = 1, hold_ends_us = 0, holds = 0, lost_us = 0;
  bool holding = false, gave_up = false;
  std::vector<uint64_t> launched_us;
  Pacer pacer{{[this](double limit_s) {
                 hold_ends_us = now_us + static_cast<uint64_t>(limit_s * 1e6);
                 holding = true;
                 gave_up = false;
                 ++holds;
               },
               [this] { hold_ends_us = std::exchange(holding, false) ? std::min(hold_ends_us, now_us) : hold_ends_us; },
               [this] { return gave_up || (holding && now_us >= hold_ends_us); },
               [this] { return static_cast<double>(now_us) / 1e6; }}};

  void wait_for_gpu() {
    if (!holding || hold_ends_us <= now_us) return;
    lost_us += hold_ends_us - now_us;
    now_us = hold_ends_us;
    gave_up = true;
  }

  Sample sample(
      int launches, const std::function<void()>& after_first = [] {}) {
    const auto work = [&] {
      for (int i = 0; i < launches; ++i) {
        if (i == 1000) wait_for_gpu();
        launched_us.push_back(now_us += host_us);
        if (i == 0) after_first();
      }
    };
    const Pacer::Enqueued enqueued = pacer.enqueue(0, work, true);
    pacer.release();
    std::vector<Activity> records;
    uint64_t free_us = hold_ends_us;
    for (const uint64_t at_us : std::exchange(launched_us, {})) {
      free_us = std::max(free_us + 1, at_us) + 2;
      records.push_back(kernel_record(2 + records.size(), free_us - 2, free_us));
    }
    now_us = std::max(now_us, free_us);
    pacer.set_operations(0, launches);
    return samples_of(records, {{1, static_cast<uint32_t>(launches + 2), enqueued}}, {kOurStream}).at(0);
  }
};

TEST(CudaPacing, LeavesTheHostOutOfAChainOfAnyLength) {
  for (const uint64_t host_us : {6, 40}) {
    for (const int launches : {2, 10, 150, 600, 1001, 5000}) {
      SimulatedStream stream{host_us};
      EXPECT_TRUE(stream.sample(launches).host_paced);
      for (int i = 0; i < 4; ++i) EXPECT_EQ(stream.sample(launches).span_us, 3 * launches - 1) << launches;
    }
  }
}

TEST(CudaPacing, LeavesOutAPauseOfAnyLengthAndOneThatHasGrown) {
  SimulatedStream stream;
  for (const uint64_t pause_us : {300, 2000, 40'000, 300'000}) {
    const auto pause = [&] { stream.now_us += pause_us; };
    stream.sample(2, pause);
    EXPECT_EQ(stream.sample(2, pause).span_us, 5) << pause_us;
  }
}

TEST(CudaPacing, SoonStopsHoldingACallThatWaitsForTheGpu) {
  SimulatedStream stream;
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(stream.sample(2, [&] { stream.wait_for_gpu(); }).host_paced);
  EXPECT_EQ(stream.holds, 2);
  EXPECT_LT(stream.lost_us, 25'000);
}

TEST(CudaPacing, HoldsARunOfSingleLaunchesOnce) {
  SimulatedStream stream;
  stream.sample(1);
  for (int i = 0; i < 128; ++i)
    stream.pacer.enqueue(
        0, [&] { stream.now_us += 30; }, true);
  EXPECT_EQ(stream.holds, 1);
}

}  // namespace
}  // namespace kgauge
