#include "device/host_clock.h"

#include "base/clock.h"

namespace kgauge {
namespace {

class HostClockTimer : public Timer {
 public:
  explicit HostClockTimer(Device& device) : device_(device) {}

  [[nodiscard]] TimerInfo info() const override { return host_clock_info(); }

  void sample(const std::function<void()>& work) override {
    device_.finish();
    samples_.push_back(time_until_finished(device_, work));
  }

  std::vector<Sample> collect() override { return std::exchange(samples_, {}); }

 private:
  Device& device_;
  std::vector<Sample> samples_;
};

}  // namespace

TimerInfo host_clock_info() {
  // A synchronisation costs 10 to 100 µs with most drivers, and the wait for a Metal command buffer several times that.
  // A driver that runs kernels on the processor's threads takes about 20 µs from one to the next.
  constexpr double kLeastSampleUs = 2000, kSampleOverheadUs = 500, kCallOverheadUs = 30;
  return {.name = "synchronised-host-clock",
          .resolution_us = 0.001,
          .least_sample_us = kLeastSampleUs,
          .is_host_clock = true,
          .sample_overhead_us = kSampleOverheadUs,
          .call_overhead_us = kCallOverheadUs};
}

Sample time_until_finished(Device& device, const std::function<void()>& work) {
  const double start_s = now_s();
  work();
  const double host_us = (now_s() - start_s) * 1e6;
  device.finish();
  const double time_us = (now_s() - start_s) * 1e6;
  return {.span_us = time_us, .busy_us = time_us, .host_us = host_us, .host_paced = true};
}

std::unique_ptr<Timer> make_host_clock_timer(Device& device) { return std::make_unique<HostClockTimer>(device); }

}  // namespace kgauge
