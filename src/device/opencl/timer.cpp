#include "device/opencl/timer.h"

#include <algorithm>

#include "base/clock.h"

namespace kgauge {
namespace {

uint64_t profiled(const ClHandle& event, uint32_t what) {
  uint64_t time = 0;
  cl::check_completion(cl::api().clGetEventProfilingInfo(event.get(), what, sizeof(time), &time, nullptr));
  return time;
}

class EventTimer : public Timer {
 public:
  EventTimer(ClContext& context, double tick_ns) : context_(context), tick_ns_(tick_ns) {}
  ~EventTimer() override { context_.events = nullptr; }

  [[nodiscard]] TimerInfo info() const override {
    const auto resolution_ns = cl::query<size_t>(cl::api().clGetDeviceInfo, context_.device, cl::kTimerResolution);
    // NVIDIA's driver claims 1 µs and ticks every 32 ns. A claim that coarse would excuse any spread.
    constexpr size_t kCoarsestBelievedNs = 32;
    return {
        .name = "opencl-events",
        .resolution_us = std::max(static_cast<double>(std::min(resolution_ns, kCoarsestBelievedNs)), tick_ns_) / 1000,
        .counts_launches = true};
  }

  void sample(const std::function<void()>& work) override {
    context_.events = &events_.emplace_back();
    work();
    context_.events = nullptr;
  }

  std::vector<Sample> collect() override {
    cl::check_completion(cl::api().clFinish(context_.queue.get()));
    std::vector<Sample> samples;
    for (const std::vector<ClEvent>& events : std::exchange(events_, {})) {
      std::vector<Operation> operations;
      operations.reserve(events.size());
      for (const auto& [event, entry] : events)
        operations.push_back({time_ns(event, cl::kProfilingStart), time_ns(event, cl::kProfilingEnd), entry});
      set_times(samples.emplace_back(Sample{.kernels = static_cast<int>(events.size())}), operations);
    }
    return samples;
  }

 private:
  [[nodiscard]] uint64_t time_ns(const ClHandle& event, uint32_t what) const {
    const uint64_t count = profiled(event, what);
    // A count of nanoseconds may be too large for a double.
    return tick_ns_ == 1 ? count : static_cast<uint64_t>(static_cast<double>(count) * tick_ns_);
  }

  ClContext& context_;
  double tick_ns_;
  std::vector<std::vector<ClEvent>> events_;
};

}  // namespace

// The standard's unit is 1 ns, and Apple's driver counts the ticks of a 24 MHz clock. So a wait is timed with it.
double profiling_tick_ns(const ClContext& context, const Span& scratch) {
  constexpr double kAppleTickNs = 1e9 / 24e6, kWaitS = 0.001;
  const auto stamp = [&] {
    const char byte = 0;
    cl::Object event = nullptr;
    cl::check_completion(
        cl::api().clEnqueueWriteBuffer(context.queue.get(), ClBuffer::of(scratch), 1, 0, 1, &byte, 0, nullptr, &event));
    const ClHandle owner(event, cl::api().clReleaseEvent);
    cl::check_completion(cl::api().clFinish(context.queue.get()));
    return static_cast<double>(profiled(owner, cl::kProfilingEnd));
  };
  // In nanoseconds the count cannot be under the wait. In ticks it is, unless the machine stalls every time.
  constexpr int kTries = 2;
  for (int i = 0; i < kTries; ++i) {
    const double before = stamp();
    const double start_s = now_s();
    sleep_s(kWaitS);
    const double waited_ns = (now_s() - start_s) * 1e9;
    if (const double counted = stamp() - before; counted > 0 && counted < waited_ns / 2) return kAppleTickNs;
  }
  return 1;
}

std::unique_ptr<Timer> make_opencl_timer(ClContext& context, double tick_ns) {
  return std::make_unique<EventTimer>(context, tick_ns);
}

}  // namespace kgauge
