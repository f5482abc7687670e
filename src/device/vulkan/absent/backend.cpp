#include "device/vulkan/backend.h"

namespace kgauge::vulkan {

std::vector<DeviceInfo> devices() {
  fail({}, "this kgauge was built without Vulkan's headers; install them (apt install libvulkan-dev), and build again");
}

std::unique_ptr<Device> open(int /*index*/, const DeviceOptions& /*options*/) { return nullptr; }
Command sanitizer(const std::string& /*tool*/) { return {}; }

}  // namespace kgauge::vulkan
