// Vulkan's loader, opened at run time, and an instance of it.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <vector>

#include "base/handle.h"
#include "base/text.h"

// clang-format off
#define KGAUGE_VULKAN_FUNCTIONS(F) \
  F(vkAllocateCommandBuffers) F(vkAllocateDescriptorSets) F(vkAllocateMemory) F(vkBeginCommandBuffer) \
  F(vkBindBufferMemory) F(vkCmdBindDescriptorSets) F(vkCmdBindPipeline) F(vkCmdCopyBuffer) F(vkCmdDispatch) \
  F(vkCmdFillBuffer) F(vkCmdPipelineBarrier) F(vkCmdPushConstants) F(vkCmdResetQueryPool) F(vkCmdWriteTimestamp) \
  F(vkCreateBuffer) F(vkCreateCommandPool) F(vkCreateComputePipelines) F(vkCreateDebugUtilsMessengerEXT) \
  F(vkCreateDescriptorPool) F(vkCreateDescriptorSetLayout) F(vkCreateDevice) F(vkCreatePipelineLayout) \
  F(vkCreateQueryPool) F(vkCreateShaderModule) F(vkDestroyBuffer) F(vkDestroyCommandPool) F(vkDestroyDescriptorPool) \
  F(vkDestroyDescriptorSetLayout) F(vkDestroyDevice) F(vkDestroyPipeline) F(vkDestroyPipelineLayout) \
  F(vkDestroyQueryPool) F(vkDestroyShaderModule) F(vkEndCommandBuffer) F(vkEnumerateDeviceExtensionProperties) \
  F(vkEnumeratePhysicalDevices) F(vkFreeMemory) F(vkGetBufferMemoryRequirements) F(vkGetDeviceQueue) \
  F(vkGetPhysicalDeviceFeatures2) F(vkGetPhysicalDeviceMemoryProperties) F(vkGetPhysicalDeviceProperties2) \
  F(vkGetPhysicalDeviceQueueFamilyProperties) F(vkGetPipelineExecutableStatisticsKHR) F(vkGetQueryPoolResults) \
  F(vkMapMemory) F(vkQueueSubmit) F(vkQueueWaitIdle) F(vkResetCommandPool) F(vkUpdateDescriptorSets)
// clang-format on

namespace kgauge::vulkan {

// It lasts as long as the process, because drivers leave threads behind.
struct Instance {
  VkInstance handle = nullptr;
#define KGAUGE_DECLARE(name) PFN_##name name = nullptr;
  KGAUGE_VULKAN_FUNCTIONS(KGAUGE_DECLARE)
#undef KGAUGE_DECLARE
};

// Fails with how to get a loader and a driver.
const Instance& instance(bool validated = false);
bool has_validation_layer();
// What the validation layer has reported as errors since the last call.
Strings take_validation_errors();

// A lost device is a KernelFault.
void check(VkResult result, std::string_view doing);

// For a function whose last two parameters are a count and an array.
template <typename T, typename Function, typename... Args>
std::vector<T> listed(const T& blank, Function function, Args... args) {
  uint32_t count = 0;
  function(args..., &count, nullptr);
  std::vector<T> all(count, blank);
  function(args..., &count, all.data());
  all.resize(count);
  return all;
}

}  // namespace kgauge::vulkan
