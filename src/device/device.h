// The interface that every backend implements. Operations run in the order in which they are called.
#pragma once

#include <functional>
#include <memory>

#include "device/build/artifact.h"
#include "device/code.h"
#include "device/facts.h"
#include "device/memory.h"
#include "device/profile.h"
#include "device/timer.h"

namespace kgauge {

// Enqueues one launch.
using Call = std::function<void()>;

class Module {
 public:
  virtual ~Module() = default;
  // Checks the launch against the kernel's parameters. The call is valid while the module and the tensors live.
  virtual Call bind(size_t launch, const std::vector<Span>& tensors) = 0;
  // Sets a function constant, or the start of a symbol. Returns false if the module has none of that name.
  virtual bool set_constant(const std::string& /*name*/, const Span& /*value*/, DType /*type*/) { return false; }
  // Where a launch is not quite what was asked for.
  [[nodiscard]] virtual Strings notes() const { return {}; }
  // A likely reason for a fault that the driver would not give. Mostly empty.
  [[nodiscard]] virtual std::string fault_hint() const { return ""; }
  // Of a launch with a grid, once the constants are set.
  virtual std::optional<Resources> resources(size_t /*launch*/) { return std::nullopt; }
  // Where host code was loaded.
  [[nodiscard]] virtual uintptr_t address() const { return 0; }
};

// Brings out faults that a launch on an idle device would hide.
class QuietFaults {
 public:
  virtual ~QuietFaults() = default;
  // On every unit, for the next kernel to find.
  virtual void poison_shared_memory(uint8_t byte) = 0;
  [[nodiscard]] virtual bool has_dependent_launch() const = 0;
  // Runs `call` behind a kernel that releases its dependents at once, and makes these copies a while later.
  virtual void run_behind_producer(const std::vector<std::pair<Span, Span>>& from_to, const Call& call) = 0;
};

class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  virtual std::unique_ptr<Buffer> allocate(int64_t size_bytes) = 0;
  virtual void write(const Span& to, const void* from) = 0;
  virtual void read(const Span& from, void* to) = 0;
  virtual void copy(const Span& from, const Span& to) = 0;
  virtual void set(const Span& to, uint8_t byte) = 0;
  // Pushes everything out of the last-level cache.
  virtual void evict_cache() = 0;
  virtual void finish() = 0;

  // Goes through the disk cache, and runs none of the code.
  [[nodiscard]] virtual Artifact compile(const Code& code) const = 0;
  virtual std::unique_ptr<Module> load(const Code& code, const Artifact& artifact) = 0;

  virtual std::unique_ptr<Timer> timer() = 0;
  // One that shares nothing with that, and is better than the host's clock. Null if the device has none.
  virtual std::unique_ptr<Timer> second_timer() { return nullptr; }
  virtual Clocks clocks() = 0;
  // Whether another process is taking time from it just now. It takes some milliseconds to tell.
  virtual bool is_contended() { return false; }

  // Replays a call under whatever counters and sampling the device has.
  virtual Profile profile(const ProfileRequest& /*request*/) { return {}; }

  // The settings that a host function could change for all that runs on the device after it.
  virtual std::string settings() { return ""; }

  // Null if the device has none.
  virtual QuietFaults* quiet_faults() { return nullptr; }

  // What a host function launches on. It is good for one call.
  virtual uintptr_t stream() { return 0; }
  // For a process that is not kgauge's own. The device is this thread's while the result lives. After that the thread
  // is as it was, and other profilers are free to start.
  virtual std::shared_ptr<void> borrow() { return nullptr; }
};

}  // namespace kgauge
