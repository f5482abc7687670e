// The optional features that compute shaders use: which a device has, and which a shader needs.
#pragma once

#include <array>
#include <list>
#include <map>

#include "device/vulkan/api.h"

namespace kgauge::vulkan {

class Features {
 public:
  // All of those that the device has.
  Features(const Instance& vk, VkPhysicalDevice device);
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  // These two turn them on, in a VkDeviceCreateInfo.
  [[nodiscard]] const void* chain() const { return &core_; }
  [[nodiscard]] const std::vector<const char*>& extensions() const { return extensions_; }

  // The name of the feature that a SPIR-V capability needs, if the device lacks it. Otherwise empty.
  [[nodiscard]] std::string lacking(uint32_t capability) const;
  [[nodiscard]] bool has_statistics() const;

 private:
  // Every extension's struct of features has this form, and the headers at hand may be older than the driver.
  struct OfExtension {
    VkStructureType type;
    void* next = nullptr;
    std::array<VkBool32, 16> flags{};
  };

  VkPhysicalDeviceFeatures2 core_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  std::list<OfExtension> of_extensions_;
  std::vector<const char*> extensions_;
  std::map<uint32_t, std::string> lacking_;  // by capability
};

bool has_extension(const Instance& vk, VkPhysicalDevice device, std::string_view name);

}  // namespace kgauge::vulkan
