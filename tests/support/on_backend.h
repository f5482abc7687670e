// A fixture that runs one kernel text on each backend.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/project.h"

namespace kgauge {

// In a source, KERNEL starts a kernel, GLOBAL marks its pointers, and EACH(i, n) spreads a loop over all threads.
class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { KGAUGE_SKIP_WITHOUT(GetParam()); }

  [[nodiscard]] static std::string source_name() {
    return GetParam() == "cpu" ? "k.cpp" : GetParam() == "cuda" ? "k.cu" : "k.cl";
  }
  // The start of a [[kernel]] that is built from the source. `keys` follow.
  [[nodiscard]] static std::string kernel(const std::string& keys) {
    const bool cpu = GetParam() == "cpu";
    const bool cuda = GetParam() == "cuda";
    return fmt::format(
        "[[kernel]]\nsource = '{}'\n{}prelude = '''\n#define KERNEL {} void\n#define GLOBAL {}\n"
        "#define EACH(i, n) for (int i = {}; i < (n); i += {})\n'''\n{}\n",
        source_name(), cpu ? "" : "grid = [4]\nblock = [64]\n",
        cpu    ? ""
        : cuda ? "__global__"
               : "__kernel",
        cpu || cuda ? "" : "__global",
        cpu    ? "0"
        : cuda ? "blockIdx.x * 64 + threadIdx.x"
               : "get_global_id(0)",
        cpu ? 1 : 256, keys);
  }
  Ran run(const std::string& spec, const std::string& source, Strings words = {"check"}) {
    project.write(source_name(), source);
    project.write("spec.toml", spec);
    words.insert(words.begin() + 1, "spec.toml");
    return project.run(words);
  }

  Project project;
};

#define KGAUGE_ON_EACH_BACKEND(Suite)                                           \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("cpu", "opencl", "cuda"), \
                           [](const auto& named) { return named.param; })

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
