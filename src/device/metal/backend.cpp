#include "device/metal/backend.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "device/build/source.h"
#include "device/metal/library.h"
#include "device/metal/module.h"

namespace kgauge {
namespace {

// Reflection by bindings came with it.
constexpr NS::Integer kOldestMacos = 13;
// On macOS, a blit's offsets and size must be multiples of this.
constexpr int64_t kBlitStepBytes = 4;

// Metal tells neither the cores nor the system-level cache. These are the largest of each tier of the M1 to M5, and too
// large a cache costs only memory.
struct Tier {
  const char* word;
  int64_t cores, cache_mib;
};
constexpr std::array<Tier, 5> kTiers{
    {{"Ultra", 80, 96}, {"Max", 40, 48}, {"Pro", 20, 24}, {"Apple M", 10, 16}, {"", 10, 48}}};

// Zero if the registry does not say.
int64_t registered_cores() {
  static const int64_t cores = []() -> int64_t {
    if (!find_program("ioreg")) return 0;
    const std::string text = run_program({{"ioreg", "-r", "-c", "AGXAccelerator", "-d", "1"}}).output;
    const std::string key = "\"gpu-core-count\" = ";
    return has_text(text, key) ? std::atoll(text.c_str() + text.find(key) + key.size()) : 0;
  }();
  return cores;
}

std::vector<Ref<MTL::Device>> find_metal_devices() {
  // macOS otherwise ends a command buffer that keeps the display waiting. The driver reads this as it starts.
  ::setenv("AGX_RELAX_CDM_CTXSTORE_TIMEOUT", "1", 0);
  const Pool pool;
  if (NS::ProcessInfo::processInfo()->operatingSystemVersion().majorVersion < kOldestMacos)
    fail({}, "kgauge needs macOS {} for Metal; update it", kOldestMacos);
  std::vector<Ref<MTL::Device>> devices;
  // Without a window session, as over SSH or in a virtual machine, either way may find none.
  const Ref<NS::Array> all = NS::TransferPtr(MTL::CopyAllDevices());
  for (NS::UInteger i = 0; all && i < all->count(); ++i) devices.push_back(NS::RetainPtr(all->object<MTL::Device>(i)));
  if (devices.empty()) devices.push_back(NS::TransferPtr(MTL::CreateSystemDefaultDevice()));
  if (!devices[0]) fail({}, "Metal finds no GPU; run outside any sandbox or virtual machine that hides it");
  // Shared storage on a discrete GPU is the host's memory, so the times would be those of its bus.
  std::erase_if(devices, [](const Ref<MTL::Device>& device) { return !device->hasUnifiedMemory(); });
  if (devices.empty()) fail({}, "this Mac's GPU has no unified memory; use a Mac with Apple silicon");
  return devices;
}

DeviceInfo describe_metal_device(MTL::Device& device, int index) {
  const Pool pool;
  const std::string name = text_of(device.name());
  const Tier& tier = *std::find_if(kTiers.begin(), kTiers.end(), [&](const Tier& t) { return has_text(name, t.word); });
  const NS::OperatingSystemVersion macos = NS::ProcessInfo::processInfo()->operatingSystemVersion();
  return {.id = index == 0 ? "metal" : fmt::format("metal:{}", index),
          .name = name,
          .driver = fmt::format("macOS {}.{}.{}", macos.majorVersion, macos.minorVersion, macos.patchVersion),
          .is_gpu = true,
          .units = registered_cores() > 0 ? registered_cores() : tier.cores,
          .threads_per_unit = static_cast<int64_t>(device.maxThreadsPerThreadgroup().width),
          .memory_bytes = static_cast<int64_t>(device.recommendedMaxWorkingSetSize()),
          .largest_buffer_bytes = static_cast<int64_t>(device.maxBufferLength()),
          .cache_bytes = tier.cache_mib << 20};
}

bool can_blit(const Span& span) {
  return span.size_bytes > 0 && (span.offset_bytes | span.size_bytes) % kBlitStepBytes == 0;
}

class MetalDevice : public Device {
 public:
  MetalDevice(Ref<MTL::Device> device, int index)
      : device_(std::move(device)), info_(describe_metal_device(*device_.get(), index)), queue_(*device_.get()) {
    const Block scratch(*this, int64_t{1} << 20);
    has_timestamps_ = gives_timestamps(queue_, [&] { MetalDevice::set(scratch, 0); });
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override {
    return std::make_unique<MetalBuffer>(*device_.get(), size_bytes);
  }
  void write(const Span& to, const void* from) override {
    finish();
    std::memcpy(to.pointer(), from, to.size_bytes);
  }
  void read(const Span& from, void* to) override {
    finish();
    std::memcpy(to, from.pointer(), from.size_bytes);
  }
  void copy(const Span& from, const Span& to) override {
    if (!can_blit(from) || !can_blit(to)) return write(to, from.pointer());
    const Pool pool;
    queue_.blit_encoder()->copyFromBuffer(MetalBuffer::of(from), from.offset_bytes, MetalBuffer::of(to),
                                          to.offset_bytes, to.size_bytes);
  }
  void set(const Span& to, uint8_t byte) override {
    if (!can_blit(to)) {
      queue_.finish();
      std::memset(to.pointer(), byte, to.size_bytes);
      return;
    }
    const Pool pool;
    queue_.blit_encoder()->fillBuffer(MetalBuffer::of(to), NS::Range(to.offset_bytes, to.size_bytes), byte);
  }
  void finish() override { queue_.finish(); }

  // Half of the lines are left dirty, as a stream of kernels leaves them.
  void evict_cache() override {
    const int64_t half = info_.cache_bytes;
    if (eviction_.buffer == nullptr) set(eviction_ = Block(*this, 2 * half), 1);
    // Alone in its command buffer, or it could overlap the restoring whose data it is to push out.
    queue_.submit();
    copy(eviction_.part(0, half), eviction_.part(half, half));
    queue_.submit();
  }

  // Metal keeps its own cache, and gives no binary, so the digest of the whole text stands for one.
  [[nodiscard]] Artifact compile(const Code& code) const override {
    const MetalLibrary library = load_metal_library(*device_.get(), code);
    Artifact artifact = given_artifact(code, library.identity);
    append(artifact.inputs, library.headers);
    return artifact;
  }
  std::unique_ptr<Module> load(const Code& code, const Artifact& /*artifact*/) override {
    return load_metal_module(*device_.get(), queue_, code);
  }
  std::unique_ptr<Timer> timer() override { return make_metal_timer(queue_, has_timestamps_); }

  Clocks clocks() override {
    const Pool pool;
    const NS::ProcessInfo* process = NS::ProcessInfo::processInfo();
    Clocks found{.throttling_known = true};
    if (process->thermalState() >= NS::ProcessInfoThermalStateSerious) found.throttling.emplace_back("heat");
    if (process->isLowPowerModeEnabled()) found.throttling.emplace_back("Low Power Mode");
    return found;
  }

  uintptr_t stream() override { return reinterpret_cast<uintptr_t>(queue_.dispatch_encoder(false)); }

 private:
  Ref<MTL::Device> device_;
  DeviceInfo info_;
  MetalQueue queue_;
  bool has_timestamps_ = true;
  Block eviction_;
};

}  // namespace

Backend metal_backend() {
  Backend backend = metal_backend_outline();
  backend.probes = "device/metal/kernels/probes.metal";
  backend.probed_units = {"f32", "f16"};
  backend.devices = [] {
    std::vector<DeviceInfo> all;
    for (const Ref<MTL::Device>& device : find_metal_devices())
      all.push_back(describe_metal_device(*device.get(), static_cast<int>(all.size())));
    return all;
  };
  backend.open = [](int index, const DeviceOptions&) -> std::unique_ptr<Device> {
    return std::make_unique<MetalDevice>(find_metal_devices().at(index), index);
  };
  return backend;
}

}  // namespace kgauge
