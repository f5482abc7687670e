#include <exception>
#include <list>
#include <utility>

#include "base/clock.h"
#include "device/metal/queue.h"

namespace kgauge {
namespace {

// A sample is one command buffer, with as many dispatches as hide that buffer's own start and end.
class MetalTimer : public Timer {
 public:
  MetalTimer(MetalQueue& queue, bool has_timestamps) : queue_(queue), has_timestamps_(has_timestamps) {}
  ~MetalTimer() override {
    // What a failed case has left half encoded must not run in the next.
    if (std::uncaught_exceptions() > 0) queue_.abandon();
  }

  [[nodiscard]] TimerInfo info() const override {
    // The clock ticks at 24 MHz.
    constexpr double kTickUs = 1.0 / 24, kLeastSampleUs = 1000, kLeastHostSampleUs = 20'000;
    if (has_timestamps_)
      return {.name = "metal-timestamps",
              .resolution_us = kTickUs,
              .least_sample_us = kLeastSampleUs,
              .counts_launches = true};
    return {.name = "synchronised-host-clock",
            .resolution_us = kTickUs,
            .least_sample_us = kLeastHostSampleUs,
            .counts_launches = true,
            .caveat =
                "timed by a synchronised host clock, because this GPU gives no timestamps: each sample includes "
                "the wait for a command buffer",
            .is_host_clock = true};
  }

  void sample(const std::function<void()>& work) override {
    queue_.submit();
    if (!has_timestamps_) queue_.finish();
    MetalQueue::Recording& recording = recordings_.emplace_back();
    queue_.record_into(&recording);
    try {
      work();
      const double start_s = now_s();
      queue_.submit();
      if (!has_timestamps_) queue_.finish();
      recording.counts.span_us = recording.counts.busy_us = (now_s() - start_s) * 1e6;
    } catch (...) {
      queue_.abandon();
      throw;
    }
    queue_.record_into(nullptr);
  }

  std::vector<Sample> collect() override {
    queue_.finish();
    const Pool pool;
    std::vector<Sample> samples;
    for (const MetalQueue::Recording& recording : std::exchange(recordings_, {})) {
      Sample& sample = samples.emplace_back(recording.counts);
      if (!has_timestamps_) continue;
      std::vector<Operation> buffers;
      for (const Ref<MTL::CommandBuffer>& buffer : recording.buffers) {
        const double start_s = buffer->GPUStartTime();
        const double end_s = buffer->GPUEndTime();
        sample.lost |= !(start_s > 0 && end_s > start_s);
        buffers.push_back({static_cast<uint64_t>(start_s * 1e9), static_cast<uint64_t>(end_s * 1e9)});
      }
      sample.span_us = sample.busy_us = 0;
      if (!sample.lost) set_times(sample, buffers);
    }
    return samples;
  }

 private:
  MetalQueue& queue_;
  bool has_timestamps_;
  std::list<MetalQueue::Recording> recordings_;
};

}  // namespace

std::unique_ptr<Timer> make_metal_timer(MetalQueue& queue, bool has_timestamps) {
  return std::make_unique<MetalTimer>(queue, has_timestamps);
}

bool gives_timestamps(MetalQueue& queue, const std::function<void()>& work) {
  constexpr int kTries = 8;
  MetalTimer timer(queue, true);
  for (int i = 0; i < kTries; ++i) {
    timer.sample(work);
    if (!timer.collect().at(0).lost) return true;
  }
  return false;
}

}  // namespace kgauge
