#include "device/backend.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>

#include "device/cpu/backend.h"
#include "device/cuda/backend.h"
#include "device/metal/backend.h"
#include "device/opencl/backend.h"
#include "device/vulkan/backend.h"

namespace kgauge {

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all{cuda_backend(), metal_backend(), opencl_backend(), vulkan_backend(),
                                        cpu_backend()};
  return all;
}

Strings backend_names() {
  Strings names;
  for (const Backend& backend : backends()) names.push_back(backend.name);
  return names;
}

const Backend* find_backend(std::string_view name) {
  for (const Backend& backend : backends()) {
    if (backend.name == lower_case(name)) return &backend;
  }
  return nullptr;
}

const Backend* backend_for_source(const Path& source) {
  for (const Backend& backend : backends()) {
    if (contains(backend.extensions, lower_case(source.extension().string()))) return &backend;
  }
  return nullptr;
}

bool can_name_constant(const Backend& backend, const std::string& name) {
  return is_identifier(name) ||
         (backend.numbers_constants && !name.empty() && std::all_of(name.begin(), name.end(), is_digit));
}

std::string DeviceName::id() const {
  return backend->numbered || index != 0 ? fmt::format("{}:{}", backend->name, index) : backend->name;
}

DeviceName parse_device_name(std::string_view text) {
  const Strings parts = split(trim(text), ':');
  DeviceName name{find_backend(parts[0])};
  if (name.backend == nullptr) fail({}, "unknown device '{}'; {}", text, suggest(parts[0], backend_names()));
  if (parts.size() == 1) return name;
  const char* const end = parts[1].data() + parts[1].size();
  const auto [stop, error] = std::from_chars(parts[1].data(), end, name.index);
  if (parts.size() > 2 || stop != end || error != std::errc{} || name.index < 0) {
    fail({}, "'{}' is not a device; write {}:0, with a number from `kgauge devices`", text, name.backend->name);
  }
  return name;
}

std::string pool_name(const Backend& backend) { return backend.name + ":all"; }

const Backend* pool_backend(std::string_view text) {
  const Strings parts = split(lower_case(trim(text)), ':');
  return parts.size() == 2 && parts[1] == "all" ? find_backend(parts[0]) : nullptr;
}

std::vector<DeviceName> DeviceList::names() const {
  std::vector<DeviceName> all;
  for (const std::string& text : texts) add_unique(all, blame({"--device"}, [&] { return parse_device_name(text); }));
  return all;
}

DeviceList list_devices(const Strings& texts) {
  DeviceList list;
  for (const std::string& text : texts) {
    const Backend* backend = pool_backend(text);
    std::vector<DeviceInfo> devices;
    try {
      if (backend != nullptr) devices = backend->devices();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its first device stands in, and says why it is absent
    }
    if (std::any_of(devices.begin(), devices.end(), std::mem_fn(&DeviceInfo::is_gpu)))
      std::erase_if(devices, [](const DeviceInfo& device) { return !device.is_gpu; });
    for (const DeviceInfo& device : devices) add_unique(list.texts, device.id);
    if (devices.empty()) add_unique(list.texts, backend != nullptr ? backend->name : text);
    if (devices.size() > 1) add_unique(list.pooled, backend);
  }
  return list;
}

std::unique_ptr<Device> open_device(const DeviceName& name, const DeviceOptions& options) {
  const auto count = static_cast<int64_t>(name.backend->devices().size());
  if (name.index >= count) {
    fail({}, "there is no {}: this machine has {}; see `kgauge devices`", name.id(),
         count_of(count, name.backend->name + " device"));
  }
  return name.backend->open(name.index, options);
}

Device& shared_device(const DeviceName& name) {
  // A driver may have shut down by the time that statics are destroyed.
  static auto* const opened = new std::map<std::string, std::unique_ptr<Device>>;
  static std::recursive_mutex mutex;  // a device may need the CPU while it opens
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Device>& device = (*opened)[name.id()];
  if (!device) device = open_device(name);
  return *device;
}

ReferenceDevice& host_device() { return dynamic_cast<ReferenceDevice&>(shared_device({find_backend("cpu")})); }

ReferenceDevice& reference_device_for(Device& device) {
  auto* own = dynamic_cast<ReferenceDevice*>(&device);
  return own != nullptr ? *own : host_device();
}

}  // namespace kgauge
