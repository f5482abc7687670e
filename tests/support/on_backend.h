// A fixture that runs one kernel text on each backend.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/project.h"

namespace kgauge {

// Each KERNEL takes its values by reference, as Metal has it, and gets its thread's position.
std::string in_metal(std::string source);

// Each KERNEL's pointers become storage buffers, and its values push constants.
std::string in_glsl(std::string source);

// In a source, KERNEL starts a kernel, GLOBAL marks its pointers, and EACH(i, n) spreads a loop over all threads.
class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    project.use_device(GetParam());
    KGAUGE_SKIP_WITHOUT(GetParam());
  }
  [[nodiscard]] static bool on_metal() { return GetParam() == "metal"; }
  [[nodiscard]] static bool on_vulkan() { return GetParam() == "vulkan"; }
  [[nodiscard]] static bool may_hang() { return !on_metal() || kOnStandIn; }
  static constexpr const char* kWhyNoHang = "a kernel that hangs would freeze this Mac's screen";

  [[nodiscard]] static std::string source_name() {
    if (on_vulkan()) return "k.comp";
    return GetParam() == "cpu" ? "k.cpp" : GetParam() == "cuda" ? "k.cu" : on_metal() ? "k.metal" : "k.cl";
  }
  // The start of a [[kernel]] that is built from the source. `keys` follow.
  [[nodiscard]] static std::string kernel(const std::string& keys) {
    const std::map<std::string, std::array<const char*, 3>> words{
        {"cpu", {"", "", "0"}},
        {"cuda", {"__global__", "", "blockIdx.x * 64 + threadIdx.x"}},
        {"opencl", {"__kernel", "__global", "get_global_id(0)"}},
        {"vulkan", {"", "", "int(gl_GlobalInvocationID.x)"}},
        {"metal", {"kernel", "device", "position"}}};
    const auto& [start, space, first] = words.at(GetParam());
    const bool cpu = GetParam() == "cpu";
    return fmt::format(
        "[[kernel]]\nsource = '{}'\n{}prelude = '''\n#define KERNEL {} void\n#define GLOBAL {}\n"
        "#define EACH(i, n) for (int i = {}; i < (n); i += {})\n'''\n{}\n",
        source_name(), cpu ? "" : "grid = [4]\nblock = [64]\n", start, space, first, cpu ? 1 : 256, keys);
  }
  void write_source(const std::string& source) {
    project.write(source_name(), on_metal() ? in_metal(source) : on_vulkan() ? in_glsl(source) : source);
  }
  Ran run(const std::string& spec, const std::string& source, Strings words = {"check"}) {
    write_source(source);
    project.write("spec.toml", spec);
    words.insert(words.begin() + 1, "spec.toml");
    return project.run(words);
  }

  Project project;
};

#define KGAUGE_ON_EACH_BACKEND(Suite)                                                    \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("cpu", "opencl", "cuda", "metal"), \
                           [](const auto& named) { return named.param; })

// For the suites whose kernels GLSL can spell.
#define KGAUGE_ON_VULKAN_TOO(Suite) \
  INSTANTIATE_TEST_SUITE_P(Also, Suite, testing::Values("vulkan"), [](const auto& named) { return named.param; })

// y = 2x, as a spec without its kernel, a kernel's keys and its source.
constexpr const char* kTwiceSpec = R"([axes]
n = 1000
[inputs]
x = "f32[n]"
[outputs]
y = "f32[n]"
[reference]
formula = "y[i] = 2 * x[i]"
)";
constexpr const char* kTwiceKeys = "entry = 'twice'\nargs = ['x', 'y', 'i32(n)']\n";
inline std::string twice_source(const std::string& body = "EACH(i, n) y[i] = 2 * x[i];") {
  return "KERNEL twice(GLOBAL float* x, GLOBAL float* y, int n) { " + body + " }\n";
}

}  // namespace kgauge
