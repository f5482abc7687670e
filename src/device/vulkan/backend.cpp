#include "device/vulkan/backend.h"

#include <algorithm>
#include <deque>

#include "device/cpu/processor.h"
#include "device/reference_device.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/timer.h"

namespace kgauge::vulkan {
namespace {

// Vulkan tells neither. Few last levels are larger, and too large a guess costs only memory or a longer probe.
constexpr int64_t kGuessedCacheBytes = int64_t{128} << 20, kGuessedUnits = 64;
constexpr const char* kSoftwareNote = "this driver runs shaders on the CPU, so its times say nothing of a GPU's";

struct Found {
  VkPhysicalDevice device;
  DeviceInfo info;
  int rank;
};

Found described(const Instance& vk, VkPhysicalDevice device) {
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  if (has_extension(vk, device, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) v11.pNext = &nvidia;
  if (has_extension(vk, device, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) v11.pNext = &amd;
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &v11};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v12};
  vk.vkGetPhysicalDeviceProperties2(device, &all);
  const VkPhysicalDeviceProperties& own = all.properties;
  const bool is_gpu = own.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  const int64_t units = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
  DeviceInfo info{.name = std::string(own.deviceName) + (is_gpu ? "" : ", a software driver"),
                  .driver = fmt::format("{} {}", v12.driverName, v12.driverInfo),
                  .is_gpu = is_gpu,
                  .units = !is_gpu     ? processor_info().units
                           : units > 0 ? units
                                       : kGuessedUnits,
                  .threads_per_unit = own.limits.maxComputeWorkGroupInvocations,
                  .largest_buffer_bytes = static_cast<int64_t>(
                      std::min<VkDeviceSize>(own.limits.maxStorageBufferRange, v11.maxMemoryAllocationSize)),
                  .cache_bytes = is_gpu ? kGuessedCacheBytes : processor_info().cache_bytes};
  VkPhysicalDeviceMemoryProperties memory{};
  vk.vkGetPhysicalDeviceMemoryProperties(device, &memory);
  for (uint32_t i = 0; i < memory.memoryHeapCount; ++i) {
    if ((memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      info.memory_bytes = std::max(info.memory_bytes, static_cast<int64_t>(memory.memoryHeaps[i].size));
  }
  return {device, info, own.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0 : is_gpu ? 1 : 2};
}

// Discrete GPUs come first and software drivers last, so that vulkan:0 is the best device there is.
std::vector<Found> find_devices(const Instance& vk) {
  std::vector<Found> found;
  for (VkPhysicalDevice device : listed(VkPhysicalDevice{}, vk.vkEnumeratePhysicalDevices, vk.handle)) {
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    vk.vkGetPhysicalDeviceProperties2(device, &all);
    if (all.properties.apiVersion >= VK_API_VERSION_1_2 && compute_family(vk, device))
      found.push_back(described(vk, device));
  }
  if (found.empty())
    fail({}, "no driver has a device with Vulkan 1.2; for Vulkan on the CPU, run: apt install mesa-vulkan-drivers");
  std::stable_sort(found.begin(), found.end(), [](const Found& a, const Found& b) { return a.rank < b.rank; });
  for (size_t i = 0; i < found.size(); ++i) found[i].info.id = fmt::format("vulkan:{}", i);
  return found;
}

class ShaderModule : public Module {
 public:
  ShaderModule(Context& context, const Code& code, const Artifact& artifact, const Span& spare)
      : context_(context), spare_(spare) {
    const auto shaders = unpacked<std::vector<Shader>>(artifact.binary);
    for (size_t i = 0; i < shaders.size(); ++i) pipelines_.emplace_back(context, shaders[i], code.launches.at(i));
  }

  Call bind(size_t launch, const std::vector<Span>& tensors) override {
    return pipelines_.at(launch).bind(tensors, spare_);
  }

  bool set_constant(const std::string& name, const Span& value, DType type) override {
    std::string bytes(value.size_bytes, '\0');
    context_.read(value, bytes.data());
    bool found = false;
    for (Pipeline& pipeline : pipelines_) found |= pipeline.set_constant(name, bytes, type);
    return found;
  }

  [[nodiscard]] Strings notes() const override {
    return context_.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? Strings{kSoftwareNote} : Strings{};
  }
  std::optional<Resources> resources(size_t launch) override { return pipelines_.at(launch).resources(); }

 private:
  Context& context_;
  Span spare_;
  std::deque<Pipeline> pipelines_;
};

class VulkanDevice : public Device {
 public:
  VulkanDevice(const Found& found, bool validated) : info_(found.info), context_(found.device, validated) {
    constexpr int64_t kSpareBytes = 256;
    context_.set(spare_ = Block(*this, kSpareBytes), 0);
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Buffer> allocate(int64_t size_bytes) override {
    return std::make_unique<Memory>(context_, size_bytes, false);
  }
  void write(const Span& to, const void* from) override { context_.write(to, from); }
  void read(const Span& from, void* to) override { context_.read(from, to); }
  void copy(const Span& from, const Span& to) override { context_.copy(from, to); }
  void set(const Span& to, uint8_t byte) override { context_.set(to, byte); }
  void finish() override { context_.finish(); }

  void evict_cache() override {
    const int64_t half = info_.cache_bytes;
    if (eviction_.buffer == nullptr) set(eviction_ = Block(*this, 2 * half), 1);
    copy(eviction_.part(0, half), eviction_.part(half, half));
  }

  [[nodiscard]] Artifact compile(const Code& code) const override { return compile_shaders(code); }
  std::unique_ptr<Module> load(const Code& code, const Artifact& artifact) override {
    return std::make_unique<ShaderModule>(context_, code, artifact, spare_);
  }
  std::unique_ptr<Timer> timer() override {
    if (context_.timestamp_bits == 0) fail({}, "{} has no timestamps; use `kgauge check`, or another device", info_.id);
    return make_timer(context_);
  }
  Clocks clocks() override { return info_.is_gpu ? Clocks{} : processor_clocks(); }
  bool is_contended() override { return !info_.is_gpu && processor_is_contended(); }

 private:
  DeviceInfo info_;
  Context context_;
  Block spare_, eviction_;
};

}  // namespace

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all;
  for (const Found& found : find_devices(instance())) all.push_back(found.info);
  return all;
}

std::unique_ptr<Device> open(int index, const DeviceOptions& options) {
  return std::make_unique<VulkanDevice>(find_devices(instance(options.sanitize)).at(index), options.sanitize);
}

Command sanitizer(const std::string& /*tool*/) {
  if (!has_validation_layer())
    fail({}, "Vulkan's validation layer is not installed; run: apt install vulkan-validationlayers");
  return {};
}

}  // namespace kgauge::vulkan
