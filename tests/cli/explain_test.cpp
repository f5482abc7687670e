#include "support/cpu_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

using Explain = CpuProject;

// Each element waits for the one before it, on line 4.
constexpr const char* kScalarBody = R"(float carry = 0;
for (int i = 0; i < n; ++i) { for (int k = 0; k < 200; ++k) carry = carry * x[i] * 0; y[i] = 2 * x[i] + carry; })";

TEST_F(Explain, FindsAScalarLoopAndKeepsItInTheSavedResult) {
  write(kTwiceSpec, kScalarBody);
  const Ran ran = run({"explain", "--samples", "6", "--cache", "warm", "--no-roofline", "--json", "saved.json"});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  EXPECT_THAT(ran.out, HasSubstr(". not-vectorised at k.cpp:4"));
  EXPECT_THAT(ran.out, HasSubstr("| for (int i = 0;"));
  EXPECT_THAT(project.run_plain({"report", "saved.json"}).out, HasSubstr(". not-vectorised at k.cpp:4"));
}

TEST_F(Explain, GivesAWrongKernelNoFindingsAndAPlainRunNoProfile) {
  write(kTwiceSpec, "for (int i = 0; i < n; ++i) y[i] = 3 * x[i];");
  const Ran wrong = run({"explain", "--no-roofline"});
  EXPECT_EQ(wrong.code, 1);
  EXPECT_EQ(wrong.at()["findings"], nlohmann::json::array());
  write(kTwiceSpec, kTwiceBody);
  const Ran plain = run({"run", "--samples", "6", "--no-roofline"});
  EXPECT_FALSE(plain.at().contains("findings") || plain.at().contains("profile"));
}

TEST_F(Explain, NamesAResourceThatIsMisspeltOrUnknown) {
  write(kTwiceSpec, kTwiceBody, "where = 'resources.register < 64'");
  EXPECT_THAT(run().err, testing::AllOf(HasSubstr("spec.toml:"), HasSubstr("resources.registers")));
  write(kTwiceSpec, kTwiceBody, "where = 'resources.registers < 64'");
  EXPECT_THAT(run().reason(), HasSubstr("this backend does not tell resources.registers"));
}

class WithResources : public OnBackend {
 protected:
  void SetUp() override {
    OnBackend::SetUp();
    write_source(fmt::format(R"(KERNEL twice(GLOBAL float* x, GLOBAL float* y, int n) {{
  volatile {} float tile[SIZE];
  tile[n % SIZE] = 0;
  EACH(i, n) y[i] = 2 * x[i] + tile[n % SIZE];
}})",
                             GetParam() == "cuda" ? "__shared__" : "__local"));
    project.write("spec.toml",
                  kTwiceSpec + kernel(kTwiceKeys) +
                      "defines = { SIZE = [64, 256, 1024] }\nwhere = 'SIZE > 64 and resources.shared_bytes <= 2048'");
  }
};

TEST_P(WithResources, WhereDropsAVariantOnceItIsBuilt) {
  const Ran ran = project.run({"check", "spec.toml"});
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.status("SIZE=64"), "skipped");
  EXPECT_THAT(ran.reason("SIZE=1024"), HasSubstr("with resources.shared_bytes=4"));
  EXPECT_EQ(ran.status("SIZE=256"), "ok");
  EXPECT_EQ(ran.at("SIZE=256")["resources"][0]["blocks"], 4);
  EXPECT_EQ(ran.at("SIZE=256")["resources"][0]["block_threads"], 64);
}

TEST_P(WithResources, TuneKeepsToThem) {
  const Ran ran = project.run({"tune", "spec.toml", "--no-roofline"});
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.count("ok"), 1);
  EXPECT_EQ(ran.status("SIZE=256"), "ok");
}

INSTANTIATE_TEST_SUITE_P(On, WithResources, testing::Values("opencl", "cuda"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace kgauge
