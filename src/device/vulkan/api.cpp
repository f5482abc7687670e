#include "device/vulkan/api.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/shared_library.h"

namespace kgauge::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

std::mutex errors_mutex;
Strings validation_errors;

template <typename Function>
Function function_named(VkInstance handle, const char* name) {
  static const std::optional<SharedLibrary> loader = SharedLibrary::find({"libvulkan.so.1", "libvulkan.1.dylib"});
  if (!loader) fail({}, "Vulkan's loader is not installed; run: apt install libvulkan1");
  return reinterpret_cast<Function>(loader->required<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr")(handle, name));
}

VKAPI_ATTR VkBool32 VKAPI_CALL keep_error(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                          VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                          const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*unused*/) {
  // A layer that is older than the driver does not know the driver's newest features.
  if (data->pMessageIdName != nullptr &&
      data->pMessageIdName == std::string_view("VUID-VkDeviceCreateInfo-pNext-pNext"))
    return VK_FALSE;
  const std::scoped_lock lock(errors_mutex);
  validation_errors.emplace_back(data->pMessage);
  return VK_FALSE;
}

Instance make_instance(bool validated) {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "kgauge", .apiVersion = VK_API_VERSION_1_3};
  // It has shaders check their own accesses.
  const VkValidationFeatureEnableEXT assisted = VK_VALIDATION_FEATURE_ENABLE_GPU_ASSISTED_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &assisted};
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pNext = validated ? &features : nullptr,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validated ? 1U : 0U,
                                  .ppEnabledLayerNames = &kValidationLayer,
                                  .enabledExtensionCount = validated ? 2U : 0U,
                                  .ppEnabledExtensionNames = extensions.data()};
  Instance made;
  const VkResult result =
      function_named<PFN_vkCreateInstance>(nullptr, "vkCreateInstance")(&info, nullptr, &made.handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    fail({}, "no Vulkan driver is installed; for Vulkan on the CPU, run: apt install mesa-vulkan-drivers");
  check(result, "start");
#define KGAUGE_FIND(name) made.name = function_named<PFN_##name>(made.handle, #name);
  KGAUGE_VULKAN_FUNCTIONS(KGAUGE_FIND)
#undef KGAUGE_FIND
  const VkDebugUtilsMessengerCreateInfoEXT listening{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                     .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                     .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                     .pfnUserCallback = keep_error};
  VkDebugUtilsMessengerEXT messenger{};
  if (validated) check(made.vkCreateDebugUtilsMessengerEXT(made.handle, &listening, nullptr, &messenger), "validate");
  return made;
}

}  // namespace

const Instance& instance(bool validated) {
  if (validated) {
    static const Instance with_layer = make_instance(true);
    return with_layer;
  }
  static const Instance plain = make_instance(false);
  return plain;
}

bool has_validation_layer() {
  const auto layers = listed(VkLayerProperties{}, function_named<PFN_vkEnumerateInstanceLayerProperties>(
                                                      nullptr, "vkEnumerateInstanceLayerProperties"));
  return std::any_of(layers.begin(), layers.end(), [](const VkLayerProperties& layer) {
    return std::string_view(layer.layerName) == kValidationLayer;
  });
}

Strings take_validation_errors() {
  const std::scoped_lock lock(errors_mutex);
  return std::exchange(validation_errors, {});
}

void check(VkResult result, std::string_view doing) {
  if (result >= VK_SUCCESS) return;
  if (result == VK_ERROR_DEVICE_LOST)
    throw KernelFault(
        "the device was lost: the shader faulted, or ran past the driver's watchdog; --sanitize may tell");
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY)
    fail_as(Cause::OutOfMemory, {}, "Vulkan has too little memory to {}; use a smaller shape", doing);
  fail_as(Cause::Driver, {}, "Vulkan could not {} (VkResult {}); check the driver", doing, static_cast<int>(result));
}

}  // namespace kgauge::vulkan
