#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "device/cuda/timers.h"

namespace kgauge {
namespace {

constexpr double kResolutionUs = 0.032;

class CudaEventTimer : public Timer {
 public:
  CudaEventTimer(CudaContext& context, std::string why)
      : context_(context), pacer_(context.paced_stream()), why_(std::move(why)) {}

  [[nodiscard]] TimerInfo info() const override {
    // Beyond an empty pair's time, events add about 2 µs: under 1% of the least sample. Across streams they add more.
    // Plain launches follow one another after 1 to 2 µs, and graphs and cooperative launches take longer.
    constexpr double kLeastSampleUs = 300, kSampleOverheadUs = 20, kCallOverheadUs = 4;
    return {
        .name = "cuda-events",
        .resolution_us = kResolutionUs,
        .least_sample_us = kLeastSampleUs,
        .caveat = why_.empty()
                      ? ""
                      : fmt::format("timed with CUDA events, because {}: they add about 2 µs to a sample and the gaps "
                                    "between launches, count no launches, and miss work on side streams",
                                    why_),
        .sample_overhead_us = kSampleOverheadUs,
        .call_overhead_us = kCallOverheadUs};
  }

  void choose_kernel(size_t kernel) override { kernel_ = kernel; }
  void isolate() override { isolate_ = true; }

  void sample(const std::function<void()>& work) override {
    // Tracing changes the kernels' code and slows their launches, so an opinion under it would not be independent.
    // The first launch without it may load code, which waits for the stream.
    const bool alone = pause_tracing() || isolate_;
    if (alone) CudaContext::synchronize();
    Timed timed{new_event(), new_event()};
    record_between(timed, work, !alone);
    timed_.push_back(std::move(timed));
    if (alone) CudaContext::synchronize();
  }

  std::vector<Sample> collect() override {
    pacer_.release();
    CudaContext::synchronize();
    std::vector<Sample> samples;
    for (const Timed& timed : std::exchange(timed_, {})) {
      const double time_us = std::max(elapsed_us(timed) - empty_pair_us(), kResolutionUs);
      samples.push_back({.span_us = time_us,
                         .busy_us = time_us,
                         .host_us = timed.enqueued.host_s * 1e6,
                         .host_paced = timed.enqueued.hold != Pacer::Hold::Kept});
    }
    return samples;
  }

 private:
  struct Timed {
    Handle<CUevent> start, end;
    Pacer::Enqueued enqueued;
  };

  static Handle<CUevent> new_event() {
    CUevent event = nullptr;
    check_cuda(cuda().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    return {event, cuda().cuEventDestroy};
  }

  static double elapsed_us(const Timed& timed) {
    float time_ms = 0;
    check_cuda(cuda().cuEventElapsedTime(&time_ms, timed.start.get(), timed.end.get()), "read an event");
    return time_ms * 1000.0;
  }

  // What two events read with nothing between them: the least of a few.
  double empty_pair_us() {
    constexpr double kHoldS = 0.005;
    if (std::isfinite(empty_pair_us_)) return empty_pair_us_;
    std::array<Timed, 3> pairs;
    for (Timed& pair : pairs) pair = {new_event(), new_event()};
    context_.hold_stream(context_.timed_stream(), kHoldS);
    for (const Timed& pair : pairs) {
      record(pair.start);
      record(pair.end);
    }
    context_.release_stream();
    CudaContext::synchronize();
    for (const Timed& pair : pairs) empty_pair_us_ = std::min(empty_pair_us_, elapsed_us(pair));
    return empty_pair_us_;
  }

  void record(const Handle<CUevent>& event) const {
    check_cuda(cuda().cuEventRecord(event.get(), context_.timed_stream()), "record an event");
  }

  void record_between(Timed& timed, const std::function<void()>& work, bool may_hold) {
    double work_s = 0;
    const auto recorded = [&] {
      record(timed.start);
      const double start_s = now_s();
      work();
      work_s = now_s() - start_s;
      record(timed.end);
    };
    timed.enqueued.hold = pacer_.enqueue(kernel_, recorded, may_hold).hold;
    timed.enqueued.host_s = work_s;
  }

  CudaContext& context_;
  Pacer pacer_;
  std::string why_;
  std::vector<Timed> timed_;
  size_t kernel_ = 0;
  double empty_pair_us_ = INFINITY;
  bool isolate_ = false;
};

}  // namespace

std::unique_ptr<Timer> make_event_timer(CudaContext& context, const std::string& why) {
  return std::make_unique<CudaEventTimer>(context, why);
}

}  // namespace kgauge
