#include "device/vulkan/features.h"

#include <algorithm>

namespace kgauge::vulkan {
namespace {

struct Extension {
  const char* name;
  int struct_type;
  uint32_t capability;  // that rests on it; 0 for the driver's statistics
  size_t flag;          // the place in its struct of the feature for that
};

constexpr std::array<Extension, 5> kExtensions{{{"VK_KHR_cooperative_matrix", 1000506000, 6022, 0},
                                                {"VK_NV_cooperative_matrix", 1000249000, 5357, 0},
                                                {"VK_KHR_shader_bfloat16", 1000141000, 5116, 0},
                                                {"VK_EXT_shader_atomic_float", 1000260000, 6033, 1},
                                                {"VK_KHR_pipeline_executable_properties", 1000269000, 0, 0}}};

// Their capabilities are numbered from this one on, in the order of their bits.
constexpr uint32_t kFirstSubgroupCapability = 61;
constexpr std::array kSubgroupOperations{"basic",     "vote", "arithmetic", "ballot", "shuffle", "relative shuffle",
                                         "clustered", "quad"};

}  // namespace

bool has_extension(const Instance& vk, VkPhysicalDevice device, std::string_view name) {
  const auto all = listed(VkExtensionProperties{}, vk.vkEnumerateDeviceExtensionProperties, device, nullptr);
  return std::any_of(all.begin(), all.end(), [&](const auto& each) { return each.extensionName == name; });
}

Features::Features(const Instance& vk, VkPhysicalDevice device) {
  VkPhysicalDeviceSubgroupProperties subgroups{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  vk.vkGetPhysicalDeviceProperties2(device, &properties);
  for (uint32_t bit = 0; bit < kSubgroupOperations.size(); ++bit) {
    if ((subgroups.supportedOperations >> bit & 1) == 0)
      lacking_[kFirstSubgroupCapability + bit] = fmt::format("{} subgroup operations", kSubgroupOperations.at(bit));
  }

  std::vector<std::pair<Extension, OfExtension*>> asked;
  for (const Extension& extension : kExtensions) {
    lacking_[extension.capability] = extension.name;
    if (!has_extension(vk, device, extension.name)) continue;
    v11_.pNext =
        &of_extensions_.emplace_back(OfExtension{static_cast<VkStructureType>(extension.struct_type), v11_.pNext});
    extensions_.push_back(extension.name);
    asked.emplace_back(extension, &of_extensions_.back());
  }
  v12_.pNext = &v11_;
  v13_.pNext = &v12_;
  core_.pNext = properties.properties.apiVersion >= VK_API_VERSION_1_3 ? static_cast<void*>(&v13_) : &v12_;
  vk.vkGetPhysicalDeviceFeatures2(device, &core_);
  for (const auto& [extension, found] : asked) {
    if (found->flags.at(extension.flag) == VK_TRUE) lacking_.erase(extension.capability);
    if (has_text(extension.name, "cooperative_matrix")) found->flags[1] = VK_FALSE;  // its robust access
  }
  // These would slow shaders, hide their stray accesses, or change how memory is allocated.
  core_.features.robustBufferAccess = v11_.protectedMemory = v13_.robustImageAccess = VK_FALSE;
  v12_.bufferDeviceAddressCaptureReplay = v12_.bufferDeviceAddressMultiDevice = VK_FALSE;

  const auto note = [&](uint32_t capability, VkBool32 has, const char* name) {
    if (has == VK_FALSE) lacking_[capability] = name;
  };
#define KGAUGE_NEEDS(capability, owner, feature) note(capability, (owner).feature, #feature)
  KGAUGE_NEEDS(9, v12_, shaderFloat16);
  KGAUGE_NEEDS(10, core_.features, shaderFloat64);
  KGAUGE_NEEDS(11, core_.features, shaderInt64);
  KGAUGE_NEEDS(12, v12_, shaderBufferInt64Atomics);
  KGAUGE_NEEDS(22, core_.features, shaderInt16);
  KGAUGE_NEEDS(39, v12_, shaderInt8);
  KGAUGE_NEEDS(4433, v11_, storageBuffer16BitAccess);
  KGAUGE_NEEDS(4434, v11_, uniformAndStorageBuffer16BitAccess);
  KGAUGE_NEEDS(4435, v11_, storagePushConstant16);
  KGAUGE_NEEDS(4441, v11_, variablePointersStorageBuffer);
  KGAUGE_NEEDS(4442, v11_, variablePointers);
  KGAUGE_NEEDS(4448, v12_, storageBuffer8BitAccess);
  KGAUGE_NEEDS(4449, v12_, uniformAndStorageBuffer8BitAccess);
  KGAUGE_NEEDS(4450, v12_, storagePushConstant8);
  KGAUGE_NEEDS(5345, v12_, vulkanMemoryModel);
  KGAUGE_NEEDS(5346, v12_, vulkanMemoryModelDeviceScope);
  KGAUGE_NEEDS(5347, v12_, bufferDeviceAddress);
  KGAUGE_NEEDS(6019, v13_, shaderIntegerDotProduct);
#undef KGAUGE_NEEDS
}

std::string Features::lacking(uint32_t capability) const {
  const auto found = capability != 0 ? lacking_.find(capability) : lacking_.end();
  return found != lacking_.end() ? found->second : "";
}

bool Features::has_statistics() const { return !lacking_.contains(0); }

}  // namespace kgauge::vulkan
