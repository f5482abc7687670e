// What is particular to Vulkan: reflection, specialisation, features, SPIR-V and the validation layer.
#include "base/process.h"
#include "device/vulkan/timer.h"
#include "support/on_backend.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

constexpr const char* kBuffers = R"(#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
#define I gl_GlobalInvocationID.x
)";
constexpr const char* kScaled = R"(layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint SIZE = 32;
layout(constant_id = 1) const float FACTOR = 3;
layout(constant_id = 2) const bool ON = false;
void main() { if (ON && SIZE == 32 && I < y.length()) y[I] = FACTOR * x[I]; }
)";

class Vulkan : public testing::Test {
 protected:
  void SetUp() override { KGAUGE_SKIP_WITHOUT("vulkan"); }

  static std::string kernel(const std::string& name, const std::string& keys, const char* source = "k.comp") {
    return fmt::format("[[kernel]]\nname = '{}'\nsource = '{}'\n{}\n", name, source, keys);
  }
  Ran check(const std::string& shader, const std::string& kernels, Strings words = {}) {
    project.write("k.comp", kBuffers + shader);
    project.write("spec.toml", kTwiceSpec + kernels);
    words.insert(words.begin(), {"check", "spec.toml"});
    return project.run(words);
  }

  Project project;
};

TEST_F(Vulkan, PassesEveryKindOfPushConstant) {
  const Ran ran = check(R"(layout(local_size_x = 8) in;
layout(binding = 3) buffer Unused { float unused[]; };
struct S { int a; double b; };
layout(push_constant) uniform P { int n; vec2 v; bool yes; int64_t l; uint list[2]; S s; };
void main() {
  const bool right = v == vec2(1, 2) && yes && l == -(1l << 40) && list[1] == 1u << 31 && s.a == 3 && s.b == 0.1lf;
  if (I < n) y[I] = right ? 2 * x[I] : 0;
})",
                        kernel("k", R"x(threads = ['n']
args = ['x', 'y', 'null', 'null', 'i32(n)', 'f32(1)', 'f32(2)', 'bool(1)', 'i64(-2^40)', 'u32(0)', 'u32(2^31)',
        { struct = ['i32(3)', 'f64(0.1)'] }])x"));
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
}

TEST_F(Vulkan, SpecialisesByNameByIdAndByBlock) {
  const std::string keys = "args = ['x', 'y']\ngrid = [32]\n";
  const std::string right = "constants = { FACTOR = 'f32(2)', ON = 'bool(1)' }\n";
  const Ran ran =
      check(kScaled, kernel("named", keys + right + "block = [32]") +
                         kernel("optimised", keys + right + "block = [32]\nflags = ['-O']") +
                         kernel("unsized", keys + right) +
                         kernel("numbered", keys + "constants = { 0 = 'u32(32)', 1 = 'f32(2)', 2 = 'bool(1)' }") +
                         kernel("default", keys + "block = [32]\nconstants = { ON = 'bool(1)' }") +
                         kernel("mistyped", keys + "constants = { FACTOR = 'i32(2)' }") +
                         kernel("at-odds", keys + "block = [32]\nconstants = { 0 = 'u32(16)' }") +
                         kernel("huge", keys + right + "block = [65536]"));
  for (const char* name : {"/named", "/optimised", "/unsized", "/numbered"})
    EXPECT_EQ(ran.status(name), "ok") << ran.shown();
  EXPECT_EQ(ran.at("/named")["resources"][0]["block_threads"], 32);
  EXPECT_THAT(ran.reason("/default"), HasSubstr("1.5 times"));
  EXPECT_THAT(ran.reason("/mistyped"), HasSubstr("is one f32"));
  EXPECT_THAT(ran.reason("/at-odds"), HasSubstr("work-group is [16, 1, 1]"));
  EXPECT_EQ(ran.at("/huge")["cause"], "does-not-fit");
}

TEST_F(Vulkan, LoadsSpirvAsItIsAndSkipsAShaderThatNeedsWhatTheDeviceLacks) {
  project.write("k.comp", std::string(kBuffers) + kScaled);
  ASSERT_TRUE(run_program({{"glslc", "-O", "k.comp", "-o", "k.spv"}, project.path()}).succeeded());
  // After the header comes OpCapability, here for bfloat16.
  std::string needy = read_file(project.path() / "k.spv");
  const std::array<uint32_t, 2> capability{2 << 16 | 17, 5116};
  project.write("needy.spv", needy.insert(20, reinterpret_cast<const char*>(capability.data()), sizeof(capability)));
  project.write("text.spv", kScaled);
  const std::string keys = "args = ['x', 'y']\ngrid = [32]\nblock = [32]\nconstants = { 1 = 'f32(2)', 2 = 'bool(1)' }";
  const Ran ran =
      check("", kernel("given", keys, "k.spv") + kernel("needy", keys, "needy.spv") + kernel("text", keys, "text.spv"));
  EXPECT_EQ(ran.status("/given"), "ok") << ran.shown();
  EXPECT_THAT(ran.reason("/text"), HasSubstr("is not SPIR-V"));
  if (ran.status("/needy") == "ok") GTEST_SKIP() << "this device has bfloat16";
  EXPECT_EQ(ran.status("/needy"), "skipped");
  EXPECT_THAT(ran.reason("/needy"), HasSubstr("VK_KHR_shader_bfloat16"));
}

TEST_F(Vulkan, RefusesWhatItCannotBind) {
  const std::string shader = R"(#if KIND == 0
layout(binding = 2) uniform Values { int n; };
#elif KIND == 1
layout(set = 1, binding = 0) buffer Other { int n; };
#endif
void main() {})";
  const Ran ran = check(shader, kernel("k", "defines = { KIND = [0, 1, 2] }\ngrid = [1]\nargs = ['x + 1', 'y']"));
  EXPECT_THAT(ran.reason("KIND=0"), HasSubstr("'Values' is no storage buffer"));
  EXPECT_THAT(ran.reason("KIND=1"), HasSubstr("not in set 0"));
  EXPECT_THAT(ran.reason("KIND=2"),
              testing::AnyOf(HasSubstr("pass the offset as a scalar"), HasSubstr("never written")));
}

TEST_F(Vulkan, TheValidationLayerFindsAHarmlessStrayRead) {
  const std::string shader = "void main() { y[I] = 2 * x[I] + (x[I + STRAY] == 1e30 ? 1 : 0); }";
  const std::string kernels = kernel("k", "defines = { STRAY = [0, 1] }\ngrid = ['n']\nargs = ['x', 'y']");
  EXPECT_EQ(check(shader, kernels).count("ok"), 2);
  const Ran ran = check(shader, kernels, {"--sanitize"});
  EXPECT_EQ(ran.status("STRAY=0"), "ok") << ran.shown();
  EXPECT_THAT(ran.reason("STRAY=1"), HasSubstr("out of bounds"));
}

TEST_F(Vulkan, LabelsASoftwareDriverAndListsItLast) {
  bool has_seen_software = false;
  for (const DeviceInfo& device : find_backend("vulkan")->devices()) {
    EXPECT_FALSE(device.is_gpu && has_seen_software);
    EXPECT_NE(has_text(device.name, "a software driver"), device.is_gpu);
    has_seen_software |= !device.is_gpu;
  }
}

TEST(VulkanTimestamps, FollowTheirPeriodAndWrapAtTheirValidBits) {
  EXPECT_DOUBLE_EQ(vulkan::elapsed_us(100, 1100, 64, 52.083), 52.083);
  EXPECT_DOUBLE_EQ(vulkan::elapsed_us((uint64_t{1} << 36) - 500, 1500, 36, 1), 2);
}

TEST(VulkanResults, ALostDeviceIsAFaultOfItsCase) {
  EXPECT_THROW(vulkan::check(VK_ERROR_DEVICE_LOST, "run"), KernelFault);
  EXPECT_NO_THROW(vulkan::check(VK_INCOMPLETE, "list"));
}

}  // namespace
}  // namespace kgauge
