// The built-in ops and their kernels.
#include "spec/suites.h"

#include <set>

#include "report/columns.h"
#include "spec/expand.h"
#include "support/on_backend.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

// Only the Metal stand-in reads this.
constexpr const char* kCheckAddressSpaces = "KGAUGE_STAND_IN=address_spaces";
// Only Vulkan's loader reads this. The layer prints what it finds.
constexpr const char* kValidate = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation";
// A layer that is older than the driver does not know its newest features.
constexpr const char* kAllowNewFeatures = "VK_LAYER_MESSAGE_ID_FILTER=VUID-VkDeviceCreateInfo-pNext-pNext";

// Those have one kernel for CUDA and one for the CPU, and shapes that must be multiples.
bool has_plain_kernels(const std::string& op) {
  return contains(Strings{"layers", "lowbit", "train"}, Path(find_op(op)->path).parent_path().filename());
}

class Suites : public OnBackend {
 protected:
  void expect_all_sound(const Ran& ran) {
    EXPECT_EQ(ran.code, 0) << ran.shown();
    EXPECT_GT(ran.count("ok"), 0);
    EXPECT_THAT(ran.err, testing::Not(HasSubstr("Validation")));
    EXPECT_EQ(ran.count("ok") + ran.count("skipped"), ran.json["cases"].size()) << ran.shown();
    for (const std::string& line : split(ran.out, '\n')) EXPECT_LE(text_width(line), kPageWidth) << line;
  }
  static bool slow_to_compile() { return GetParam() == "opencl" || on_metal() || on_vulkan(); }
  Ran check(Strings words) {
    words.insert(words.begin(), {"check", "--device", GetParam()});
    return project.run(words, {kCheckAddressSpaces, kValidate, kAllowNewFeatures});
  }
};

TEST_P(Suites, ReluAndGemmPassFromAnyFolder) {
  expect_all_sound(project.run({"run", "relu", "gemm", "--device", GetParam(), "--axis", "n=256", "--axis",
                                "M,N,K=128,256,200", "--samples", "6"},
                               {kCheckAddressSpaces, kValidate, kAllowNewFeatures}));
}

// Small shapes keep these quick where the device is a GPU and the reference is not. The [check] shapes still run.
TEST_P(Suites, LlmPasses) {
  expect_all_sound(check({"llm", "--axis", slow_to_compile() ? "T=bf16" : "T=f16,bf16,f32", "--axis",
                          on_metal() ? "rows,d=2,1024" : "rows,d=64,1024", "--axis", "K,N=2048,512", "--axis",
                          on_metal() || on_vulkan() ? "B,H,G,S,D=1,2,1,80,16" : "B,H,G,S,D=1,4,1,160,64"}));
}
TEST_P(Suites, QuantPasses) {
  if (on_metal() || on_vulkan()) GTEST_SKIP() << "this suite has no kernels for " << GetParam();
  expect_all_sound(check({"quant", "--axis", "M,K=64,8192"}));
}
TEST_P(Suites, OffloadPasses) {
  if (on_metal() || on_vulkan()) GTEST_SKIP() << "this suite has no kernels for " << GetParam();
  expect_all_sound(check(slow_to_compile() ? Strings{"offload", "--filter", "*T=f32"} : Strings{"offload"}));
}

TEST_P(Suites, EachOpHasAStarterThatPasses) {
  // The others are the same kernels again.
  const bool some = slow_to_compile();
  Strings ops = some ? Strings{"relu", "rmsnorm", "matvec", "attention"} : op_names();
  std::erase_if(ops, has_plain_kernels);
  for (const std::string& op : ops)
    ASSERT_EQ(project.run_plain({"new", op, "my ops", "--device", GetParam()}).code, 0) << op;
  const Ran ran =
      check({"my ops", "--axis", "T=f32", "--axis", some ? "T=f32" : "Q=iq2_xxs", "--axis", "n=64", "--axis", "rows=8",
             "--axis", some ? "T=f32" : "M=32", "--axis", "N=64", "--axis", "K=256", "--axis", "S=32"});
  expect_all_sound(ran);
  std::set<std::string> passed;
  for (const nlohmann::json& c : ran.json["cases"])
    passed.insert(c["status"] == "ok" && c["kernel"] == "mine" ? c["benchmark"] : "");
  EXPECT_THAT(passed, testing::UnorderedElementsAreArray(ops));
}

TEST_P(Suites, EachPlainKernelIsAStarterThatPasses) {
  if (slow_to_compile()) GTEST_SKIP() << "these suites have kernels only for CUDA and the CPU";
  size_t ops = 0;
  for (const std::string& op : op_names()) {
    if (!has_plain_kernels(op)) continue;
    ASSERT_EQ(project.run_plain({"new", op, "my ops", "--device", GetParam()}).code, 0) << op;
    ++ops;
  }
  const Ran ran =
      check({"my ops", "--axis", "rows=16", "--axis", "S=40", "--axis", "M=16", "--axis", "n=5000", "--axis", "K=256"});
  EXPECT_EQ(ran.count("ok"), ran.json["cases"].size()) << ran.shown();
  EXPECT_GE(ran.count("ok"), 2 * ops);
}

// Each of the ways that their tuned values choose between, at ragged shapes too.
TEST_P(Suites, TunedKernelsPassInEachOfTheirForms) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only CUDA's kernels are tuned";
  expect_all_sound(
      check({"attention", "--filter", "flash", "--axis", "B,H,G,S,D=1,2,1,2100,64,3,48,2,333,128,1,1,1,1,64"}));
  expect_all_sound(check({"paged_attention", "--filter", "mma", "--axis", "B,H,G,L,P,D=5,6,2,9,16,64,3,8,1,7,48,128"}));
  expect_all_sound(check({"gemm", "--filter", "wgmma", "--filter", "pipelined", "--axis", "T=bf16,f32", "--axis",
                          "M,N,K=96,64,48,1000,1032,72,1024,1024,80,2000,2056,136,2048,2048,24"}));
  expect_all_sound(check({"quant_matvec", "--axis", "M,K=13001,16640", "--axis", "Q=q4_0,mxfp4,iq2_xxs"}));
}

KGAUGE_ON_EACH_BACKEND(Suites);
KGAUGE_ON_VULKAN_TOO(Suites);

TEST(BuiltInOps, EachServeASpecThatHasOnlyAKernel) {
  const TempFolder folder;
  folder.write("k.cu", "");
  for (const std::string& op : op_names()) {
    const Spec spec =
        parse_spec(fmt::format("op = '{}'\n[[kernel]]\nsource = 'k.cu'\nentry = 'k'", op), folder.path() / "s.toml");
    const Case c = expand_spec(spec, absent_device(parse_device_name("cuda"), "")).cases.at(0);
    EXPECT_EQ(c.problem->reference.kind, Reference::Kind::Formula) << op;
    EXPECT_EQ(c.offload, Offload::No) << op;
    // A user's own names must not meet one of the op's that the manual does not list.
    EXPECT_EQ(spec.root.find("let"), nullptr) << op;
    EXPECT_THAT(read_file(repository("docs/suites.md")), HasSubstr("`" + op + "`"));
  }
}

TEST(Starters, NeverReplaceAFile) {
  const Project project;
  project.write("silu.cpp", "mine");
  const Ran ran = project.run_plain({"new", "silu", "--device", "cpu"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, testing::StartsWith("silu.cpp: this is there already; "));
  EXPECT_EQ(read_file(project.path() / "silu.cpp"), "mine");
  EXPECT_FALSE(is_file(project.path() / "silu.toml"));
}

TEST(Starters, NeedAnOpAndABackendThatThereAre) {
  EXPECT_THAT(Project().run_plain({"new", "rmsnrom"}).err, HasSubstr("did you mean 'rmsnorm'"));
  EXPECT_THAT(Project().run_plain({"new", "dequantize", "--device", "metal"}).err, HasSubstr("no metal kernel"));
}

TEST(OffloadSuite, SetsADeviceBesideTheCpuWithAndWithoutCopies) {
  KGAUGE_SKIP_WITHOUT("opencl");
  const Ran ran = Project().run({"run", "matmul", "--device", "cpu", "--device", "opencl", "--axis", "n=32,64",
                                 "--axis", "T=f32,bf16", "--samples", "6", "--no-roofline"});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  EXPECT_THAT(ran.out, HasSubstr("matmul: opencl:0 against cpu"));
  ASSERT_EQ(ran.json["offload"].size(), 2);
  EXPECT_THAT(ran.json["offload"][1]["rows"][1]["cpu_id"].get<std::string>(), testing::EndsWith("n=64,T=f32"));
  EXPECT_GT(ran.json["offload"][1]["rows"][1]["speedup_with_copies"], 0);
}

}  // namespace
}  // namespace kgauge
