// Compiles GLSL with glslc, and has spirv-cross say what a shader takes.
#pragma once

#include <array>
#include <map>

#include "device/arguments.h"
#include "device/build/artifact.h"

namespace kgauge::vulkan {

struct PushConstant {
  Parameter parameter;
  int64_t offset_bytes = 0;
};

struct SpecialisationConstant {
  std::string name;  // empty where the compiler has dropped it
  uint32_t id = 0;
  Parameter parameter;
  int64_t default_value = 0;  // of an integer
};

// One size of the work-group.
struct Extent {
  uint32_t number = 1;
  bool is_constants_id = false;
};

struct Interface {
  std::string entry;
  std::map<uint32_t, Parameter> bindings;
  std::vector<PushConstant> push_constants;  // each number of a vector, an array or a struct by itself
  std::vector<SpecialisationConstant> constants;
  std::array<Extent, 3> work_group;
};

struct Shader {
  std::string spirv;
  // Empty if spirv-cross could not read it, as for an extension that is newer than that, and then `complaint` says why.
  std::string reflection, complaint;
  bool is_given = false;  // as SPIR-V, from which an optimiser may have taken unused bindings

  [[nodiscard]] std::vector<uint32_t> words() const;
  [[nodiscard]] std::vector<uint32_t> capabilities() const;
  [[nodiscard]] bool asks_for_lengths() const;
  // Fails at the launch's lines if the shader takes what kgauge cannot give.
  [[nodiscard]] Interface interface_for(const Launch& launch) const;
};
KGAUGE_FIELDS(Shader, spirv, reflection, complaint, is_given)

// Its binary is a packed Shader for each launch.
Artifact compile_shaders(const Code& code);

}  // namespace kgauge::vulkan
