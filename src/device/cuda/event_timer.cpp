#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "device/cuda/timers.h"

namespace kgauge {
namespace {

class CudaEventTimer : public Timer {
 public:
  CudaEventTimer(CudaContext& context, std::string why)
      : context_(context), pacer_(context.paced_stream()), why_(std::move(why)) {}

  [[nodiscard]] TimerInfo info() const override {
    // A pair of events adds about 3 µs, which is 1% of the least sample, and more round work on the default stream.
    // Plain launches follow one another after 1 to 2 µs, and graphs and cooperative launches take longer.
    constexpr double kLeastSampleUs = 300, kSampleOverheadUs = 20, kCallOverheadUs = 4;
    return {
        .name = "cuda-events",
        .resolution_us = 0.032,
        .least_sample_us = kLeastSampleUs,
        .caveat = why_.empty()
                      ? ""
                      : fmt::format("timed with CUDA events, because {}: they add about 3 µs to a sample and the gaps "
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
    for (const auto& [start, end, enqueued] : std::exchange(timed_, {})) {
      float time_ms = 0;
      check_cuda(cuda().cuEventElapsedTime(&time_ms, start.get(), end.get()), "read an event");
      samples.push_back({.span_us = time_ms * 1000.0,
                         .busy_us = time_ms * 1000.0,
                         .host_us = enqueued.host_s * 1e6,
                         .host_paced = enqueued.hold != Pacer::Hold::Kept});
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

  void record_between(Timed& timed, const std::function<void()>& work, bool may_hold) {
    double work_s = 0;
    const auto recorded = [&] {
      check_cuda(cuda().cuEventRecord(timed.start.get(), context_.timed_stream()), "record an event");
      const double start_s = now_s();
      work();
      work_s = now_s() - start_s;
      check_cuda(cuda().cuEventRecord(timed.end.get(), context_.timed_stream()), "record an event");
    };
    timed.enqueued.hold = pacer_.enqueue(kernel_, recorded, may_hold).hold;
    timed.enqueued.host_s = work_s;
  }

  CudaContext& context_;
  Pacer pacer_;
  std::string why_;
  std::vector<Timed> timed_;
  size_t kernel_ = 0;
  bool isolate_ = false;
};

}  // namespace

std::unique_ptr<Timer> make_event_timer(CudaContext& context, const std::string& why) {
  return std::make_unique<CudaEventTimer>(context, why);
}

}  // namespace kgauge
