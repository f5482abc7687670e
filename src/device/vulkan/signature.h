// Fits a launch's arguments to a shader: its tensors to the bindings in order, and its scalars to the push constants.
#pragma once

#include "device/vulkan/shader.h"

namespace kgauge::vulkan {

struct Signature {
  std::map<uint32_t, Argument> bindings;  // each that the shader declares; a tensor or null
  std::string push_constants;
};

// Fails at the launch's `args` line unless they fit. One that is `lenient` may have fewer bindings than tensors.
Signature signature_of(const Launch& launch, const Interface& interface, bool lenient);

}  // namespace kgauge::vulkan
