// The list of backends, and what can be known of each without a device.
#pragma once

#include <optional>

#include "base/files.h"
#include "base/process.h"
#include "device/reference_device.h"

namespace kgauge {

struct DeviceOptions {
  bool sanitize = false;  // this process runs under the backend's sanitizer
};

// A sanitizer's tool that needs a process of its own, which exits with kToolFoundCode if it has found anything.
struct SanitizerTool {
  std::string name;
  Cause cause;
  std::string finding;
};
constexpr int kToolFoundCode = 86;

struct Backend {
  std::string name;
  Strings extensions;
  bool has_kernels = true;  // launches with a grid
  bool has_host_functions = false;
  bool has_lambdas = false;  // a program's own code can launch on its stream
  bool has_python = false;   // Python's array libraries can reach its memory
  bool has_constants = false;
  bool numbers_constants = false;  // so a spec may name one by its index
  bool declares_block = false;     // in its source, so a spec need not
  std::string default_entry;
  bool has_cuda_launches = false;  // cooperative and dependent ones, clusters and tensor maps
  bool has_slots = false;          // binding indices may leave gaps, and threadgroup memory has its own
  bool numbered = true;            // its devices are called NAME:N
  bool overlaps_workers = false;   // its driver starts much faster while another process has the device open
  bool opens_quickly = false;      // so each case can have a process of its own
  bool flushes_f16 = false;        // its language lets subnormals of f16 be flushed
  // Whether this code gets the coarse sin and cos of fast math. May be null.
  bool (*has_fast_math)(const Code&) = nullptr;
  // The embedded source of its probes, and the arithmetic units that it has one for. See roofline/probes.h.
  std::string probes;
  Strings probed_units;
  bool probes_as_gpu = false;  // even on a device that is none
  // How this backend's language spells a dtype.
  std::string (*type_name)(DType) = nullptr;
  // Never empty: an Error says why there is no device, and how to get one.
  std::vector<DeviceInfo> (*devices)() = nullptr;
  std::unique_ptr<Device> (*open)(int index, const DeviceOptions&) = nullptr;
  // For a compiler that needs only a description of the device, and so no driver. May be null.
  Artifact (*compile)(const Code&, const DeviceInfo&, const DeviceOptions&) = nullptr;
  // Of a backend whose devices are reference devices: puts routines into the cache. May be null.
  std::string (*compile_routines)(const std::string& source, const DeviceInfo&) = nullptr;
  // The device that other code in this thread is using, if any. It loads no driver. May be null.
  std::optional<int> (*current)() = nullptr;
  // What to put before a program's arguments and in its environment to run it under a sanitizer. May be null.
  // The tool is empty for the usual one, or else one of `further_tools`.
  Command (*sanitizer)(const std::string& tool) = nullptr;
  std::vector<SanitizerTool> further_tools;
};

const std::vector<Backend>& backends();
Strings backend_names();
const Backend* find_backend(std::string_view name);
const Backend* backend_for_source(const Path& source);
// An identifier; or an index, where the backend numbers them.
bool can_name_constant(const Backend& backend, const std::string& name);

struct DeviceName {
  const Backend* backend = nullptr;
  int index = 0;

  [[nodiscard]] std::string id() const;
  bool operator==(const DeviceName&) const = default;
};

// "cpu", "cuda", "opencl:1".
DeviceName parse_device_name(std::string_view text);

// "cuda:all": the backend's GPUs, or if it has none, all of its devices.
std::string pool_name(const Backend& backend);
// Null unless the text is such a name.
const Backend* pool_backend(std::string_view text);

// What --device was given, with each pool spelt out.
struct DeviceList {
  Strings texts;                       // a script may know devices that are no backend's
  std::vector<const Backend*> pooled;  // those whose pool has several devices

  [[nodiscard]] std::vector<DeviceName> names() const;
};
DeviceList list_devices(const Strings& texts);

std::unique_ptr<Device> open_device(const DeviceName& name, const DeviceOptions& options = {});
// One for the whole process, which is never closed.
Device& shared_device(const DeviceName& name);

// The device itself if it can run routines, and otherwise this process's CPU.
ReferenceDevice& reference_device_for(Device& device);
// Where C++ references run.
ReferenceDevice& host_device();

}  // namespace kgauge
