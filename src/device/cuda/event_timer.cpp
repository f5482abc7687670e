#include <vector>

#include "base/error.h"
#include "device/cuda/timers.h"

namespace kgauge {
namespace {

class CudaEventTimer : public Timer {
 public:
  CudaEventTimer(CudaContext& context, std::string why) : context_(context), why_(std::move(why)) {}
  ~CudaEventTimer() override { context_.release_stream(); }

  [[nodiscard]] TimerInfo info() const override {
    // A pair of events adds about 3 µs, which is 1% of this.
    constexpr double kLeastSampleUs = 300;
    return {.name = "cuda-events",
            .resolution_us = 0.032,
            .least_sample_us = kLeastSampleUs,
            .caveat = fmt::format("timed with CUDA events, because {}: they add about 3 µs to a sample and the gaps "
                                  "between launches, count no launches, and miss work on side streams",
                                  why_)};
  }

  void sample(const std::function<void()>& work) override {
    if (events_.empty() && !first_) context_.hold_stream();
    record();
    work();
    record();
  }

  std::vector<Sample> collect() override {
    context_.release_stream();
    CudaContext::synchronize();
    first_ = false;
    std::vector<Sample> samples;
    const std::vector<Handle<CUevent>> events = std::exchange(events_, {});
    for (size_t i = 0; i + 1 < events.size(); i += 2) {
      float time_ms = 0;
      check_cuda(cuda().cuEventElapsedTime(&time_ms, events[i].get(), events[i + 1].get()), "read an event");
      samples.push_back({.span_us = time_ms * 1000.0, .busy_us = time_ms * 1000.0});
    }
    return samples;
  }

 private:
  void record() {
    CUevent event = nullptr;
    check_cuda(cuda().cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    events_.emplace_back(event, cuda().cuEventDestroy);
    check_cuda(cuda().cuEventRecord(event, context_.stream()), "record an event");
  }

  CudaContext& context_;
  std::string why_;
  std::vector<Handle<CUevent>> events_;
  bool first_ = true;  // a first launch loads code, which waits for the stream
};

}  // namespace

std::unique_ptr<Timer> make_event_timer(CudaContext& context, const std::string& why) {
  return std::make_unique<CudaEventTimer>(context, why);
}

}  // namespace kgauge
