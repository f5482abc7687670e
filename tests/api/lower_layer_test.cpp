// The lower layer of the C++ interface.
#include "kgauge/device.hpp"
#include "support/on_backend.h"

namespace kgauge {
namespace {

class LowerLayer : public OnBackend {
 protected:
  api::Library library(const api::Device& device) {
    const std::map<std::string, std::array<const char*, 2>> words{
        {"cpu", {"", ""}},
        {"cuda", {"__constant__ float factor; __global__", ""}},
        {"opencl", {"kernel", "global"}},
        {"metal", {"constant float factor [[function_constant(0)]]; kernel", "device"}}};
    write_source(
        "KERNEL scale(GLOBAL float* x, GLOBAL float* y, int n) { for (int i = 0; i < n; ++i) y[i] = factor * x[i]; }");
    const auto& [start, space] = words.at(GetParam());
    return device.load(project.path() / source_name(),
                       {.defines = {{"KERNEL", start + std::string(" void")}, {"GLOBAL", space}}});
  }
  static api::Launch bind(const api::Kernel& kernel, const std::vector<api::Arg>& args) {
    return GetParam() == "cpu" ? kernel.bind(args) : kernel.bind({1}, {1}, args);
  }
  template <typename Work>
  static std::string complaint(const Work& work) {
    try {
      work();
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }
};

TEST_P(LowerLayer, KeepsAKernelForEachValueOfItsConstants) {
  const api::Device device(GetParam());
  const api::Library loaded = library(device);
  std::map<std::string, api::Arg> constants{{"factor", 0.1F}};
  const api::Kernel first = loaded.kernel("scale", constants);
  EXPECT_TRUE(first == loaded.kernel("scale", constants));
  constants.at("factor") = 3.0F;
  const api::Kernel second = loaded.kernel("scale", constants);
  EXPECT_FALSE(first == second);

  const api::Buffer y = device.buffer("f32", 3);
  const api::Launch tenth = bind(first, {device.buffer(std::vector<float>{1, 2, 3}), y, 2});
  const api::Launch thrice = bind(second, {device.buffer(std::vector<float>{1, 2, 3}), y, 2});
  tenth();
  EXPECT_THAT(y.read<float>(), testing::ElementsAre(0.1F, 0.2F, 0));
  EXPECT_EQ(device.time(thrice, {.cold = false, .samples = 9, .batch = 2}).samples_us.size(), 9);
  EXPECT_THAT(y.read<float>(), testing::ElementsAre(3, 6, 0));
}

TEST_P(LowerLayer, RefusesWhatDoesNotFit) {
  const api::Device device(GetParam());
  const api::Kernel kernel = library(device).kernel("scale", {{"factor", 1.0F}});
  const api::Buffer x = device.buffer("f32", 3);
  EXPECT_THAT(complaint([&] { bind(kernel, {x, x})(); }), testing::HasSubstr("lower_layer_test.cpp:"));
  EXPECT_THAT(complaint([&] {
                (void)bind(kernel, {x, x, api::Arg("i8", 300)});
              }),
              testing::HasSubstr("does not fit i8"));
  EXPECT_THAT(complaint([&] { x.write("", 1); }), testing::HasSubstr("the buffer has 12 bytes"));
  EXPECT_THAT(complaint([&] { (void)device.buffer("f32", int64_t{1} << 50); }), testing::HasSubstr("too large"));
}

KGAUGE_ON_EACH_BACKEND(LowerLayer);

}  // namespace
}  // namespace kgauge
