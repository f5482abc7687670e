// The Vulkan backend's entry in the list of backends. A build without Vulkan's headers has the functions in absent/.
#pragma once

#include "device/backend.h"

namespace kgauge {
namespace vulkan {

std::vector<DeviceInfo> devices();
std::unique_ptr<Device> open(int index, const DeviceOptions& options);
// Fails unless the validation layer is installed. The worker turns it on.
Command sanitizer(const std::string& tool);

// A dtype that GLSL lacks is its bits.
inline std::string type_name(DType type) {
  if (type == DType::F32 || type == DType::F64) return type == DType::F32 ? "float" : "double";
  if (type == DType::F16) return "float16_t";
  const bool is_signed = kg::is_integer(type) && dtype_name(type).starts_with('i') && is_scalar_type(type);
  const int64_t bits = is_scalar_type(type) ? 8 * block_bytes(type) : 8;
  return fmt::format("{}int{}", is_signed ? "" : "u", bits == 32 ? "" : fmt::format("{}_t", bits));
}

}  // namespace vulkan

inline Backend vulkan_backend() {
  return {.name = "vulkan",
          .extensions = {".comp", ".spv"},
          .has_constants = true,
          .numbers_constants = true,
          .declares_block = true,
          .default_entry = "main",
          .flushes_f16 = true,
          .has_fast_math = [](const Code&) { return true; },
          .probes = "device/vulkan/kernels/probes.comp",
          .probed_units = {"f32"},
          .probes_as_gpu = true,
          .type_name = vulkan::type_name,
          .devices = vulkan::devices,
          .open = vulkan::open,
          .sanitizer = vulkan::sanitizer};
}

}  // namespace kgauge
