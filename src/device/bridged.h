// A device that kgauge cannot trace, such as PyTorch's mps, or a library that takes host data to a GPU by itself.
#pragma once

#include "device/reference_device.h"

namespace kgauge {

struct Bridge {
  std::function<void()> synchronize;    // waits for the device; may be empty
  std::function<int64_t()> dispatches;  // a running total; may be empty
  Device* tracer = nullptr;             // counts the launches, if `dispatches` does not
  std::string why;                      // it is timed by the host's clock
};

// It is timed by the host's clock between two synchronisations. Its memory is the host's unless a subclass has its own.
class BridgedDevice : public Device {
 public:
  BridgedDevice(const std::string& id, const std::string& name, Bridge bridge);

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override { return host_.allocate(size_bytes); }
  void write(const Span& to, const void* from) override { host_.write(to, from); }
  void read(const Span& from, void* to) override { host_.read(from, to); }
  void copy(const Span& from, const Span& to) override { host_.copy(from, to); }
  void set(const Span& to, uint8_t byte) override { host_.set(to, byte); }
  void evict_cache() override { host_.evict_cache(); }
  void finish() override;

  [[nodiscard]] Artifact compile(const Code& code) const override;
  std::unique_ptr<Module> load(const Code& code, const Artifact& /*artifact*/) override;
  std::unique_ptr<Timer> timer() override;
  Clocks clocks() override { return {}; }
  std::shared_ptr<void> borrow() override { return bridge_.tracer != nullptr ? bridge_.tracer->borrow() : nullptr; }

 private:
  Device& host_;
  DeviceInfo info_;
  Bridge bridge_;
};

}  // namespace kgauge
