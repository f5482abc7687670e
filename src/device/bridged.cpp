#include "device/bridged.h"

#include <algorithm>

#include "device/backend.h"
#include "device/host_clock.h"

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
    TimerInfo info = host_clock_info();
    info.counts_launches = traced_ || bridge_.dispatches;
    info.caveat =
        fmt::format("timed by a synchronised host clock, because {}: the host's work is included{}", bridge_.why,
                    info.counts_launches ? "" : ", and a fall back to the CPU would not be seen");
    return info;
  }

  void sample(const std::function<void()>& work) override {
    device_.finish();
    const int64_t before = bridge_.dispatches ? bridge_.dispatches() : 0;
    Sample sample;
    const auto timed = [&] { sample = time_until_finished(device_, work); };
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
