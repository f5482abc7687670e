#include "device/bridged.h"

#include <algorithm>

#include "base/clock.h"
#include "device/backend.h"

namespace kgauge {
namespace {

// Its real size is not known. This is as large as the last-level caches of Apple's and Intel's desktop GPUs.
constexpr int64_t kAssumedGpuCacheBytes = int64_t{64} << 20;

class SynchronizedTimer : public Timer {
 public:
  SynchronizedTimer(Device& device, const Bridge& bridge)
      : device_(device),
        bridge_(bridge),
        traced_(!bridge.dispatches && bridge.tracer != nullptr && bridge.tracer->timer()->info().counts_launches) {}

  [[nodiscard]] TimerInfo info() const override {
    // A synchronisation costs 10 to 100 µs.
    constexpr double kLeastSampleUs = 2000;
    const bool counts = traced_ || bridge_.dispatches;
    return {.name = "synchronised-host-clock",
            .resolution_us = 0.001,
            .least_sample_us = kLeastSampleUs,
            .counts_launches = counts,
            .caveat = fmt::format("timed by a synchronised host clock, because {}: the host's work is included{}",
                                  bridge_.why, counts ? "" : ", and a fall back to the CPU would not be seen")};
  }

  void sample(const std::function<void()>& work) override {
    device_.finish();
    const int64_t before = bridge_.dispatches ? bridge_.dispatches() : 0;
    Sample sample;
    const auto timed = [&] {
      const double start_s = now_s();
      work();
      device_.finish();
      sample.span_us = sample.busy_us = (now_s() - start_s) * 1e6;
    };
    if (traced_) {
      // A new timer does not hold the stream, which a call that waits for the GPU would be timed for.
      const std::unique_ptr<Timer> tracer = bridge_.tracer->timer();
      tracer->sample(timed);
      sample.kernels = tracer->collect().at(0).kernels;
    } else {
      timed();
    }
    if (bridge_.dispatches) sample.kernels = static_cast<int>(bridge_.dispatches() - before);
    samples_.push_back(sample);
  }

  std::vector<Sample> collect() override { return std::exchange(samples_, {}); }

 private:
  Device& device_;
  const Bridge& bridge_;
  bool traced_;
  std::vector<Sample> samples_;
};

}  // namespace

BridgedDevice::BridgedDevice(const std::string& id, const std::string& name, Bridge bridge)
    : host_(host_device()), info_(host_.info()), bridge_(std::move(bridge)) {
  info_.id = id;
  info_.name = name;
  info_.driver = "not traced";
  info_.is_gpu = true;
  info_.cache_bytes = std::max(info_.cache_bytes, kAssumedGpuCacheBytes);
}

void BridgedDevice::finish() {
  if (bridge_.synchronize) bridge_.synchronize();
  if (bridge_.tracer != nullptr) bridge_.tracer->finish();
}

Artifact BridgedDevice::compile(const Code& code) const {
  fail(code.where, "{} runs only callables; choose a device from `kgauge devices`", info_.id);
}

std::unique_ptr<Module> BridgedDevice::load(const Code& code, const Artifact& /*artifact*/) {
  (void)compile(code);
  return nullptr;
}

std::unique_ptr<Timer> BridgedDevice::timer() { return std::make_unique<SynchronizedTimer>(*this, bridge_); }

}  // namespace kgauge
