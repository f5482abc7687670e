// The gate on specs. Where a time matters, one side does tens of times the work.
#include "gate/git_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

std::string after_work(const std::string& steps) {
  return fmt::format("for (volatile int s = 0; s < {}; s = s + 1) {{}} {}", steps, kTwiceBody);
}

class Specs : public GitProject {
 protected:
  void SetUp() override {
    GitProject::SetUp();
    write(kTwiceSpec, kTwiceBody);
    commit();
  }
};

TEST_F(Specs, IdenticalCodeIsUnchangedUnlessItMustBeMeasured) {
  write(kTwiceSpec, std::string("// a remark\n\n") + kTwiceBody);
  const Ran ran = gate();
  EXPECT_EQ(ran.code, 0);
  EXPECT_EQ(verdict_of(ran), "UNCHANGED");
  EXPECT_EQ(ran.at()["id"], "spec/twice/n=1000");
  const Ran measured = gate({"--always-measure", "--trials", "3"});
  EXPECT_EQ(measured.at()["trials"], 3);
  EXPECT_EQ(measured.at()["pairing"], "shared-worker");
}

TEST_F(Specs, AChangedHeaderIsARegressionAndItsReversalAnImprovement) {
  write(kTwiceSpec, after_work("STEPS"), "prelude = '#include \"steps.h\"'");
  project.write("steps.h", "#define STEPS 0");
  commit();
  project.write("steps.h", "#define STEPS 200000");
  const Ran ran = gate({"spec.toml"});
  EXPECT_EQ(verdict_of(ran), "REGRESSION") << ran.shown();
  EXPECT_EQ(ran.code, 1);
  commit();
  project.write("steps.h", "#define STEPS 0");
  EXPECT_EQ(verdict_of(gate()), "IMPROVEMENT");
}

TEST_F(Specs, TheBestVariantsAreCompared) {
  write(kTwiceSpec, after_work("STEPS"), "defines = { STEPS = [400000, 10] }");
  commit();
  write(kTwiceSpec, after_work("STEPS"), "defines = { STEPS = [10, 500000] }");
  EXPECT_EQ(verdict_of(gate()), "UNCHANGED");
  write(kTwiceSpec, after_work("STEPS"), "defines = { STEPS = [200000] }");
  const Ran ran = gate();
  EXPECT_EQ(verdict_of(ran), "REGRESSION");
  EXPECT_THAT(ran.out, HasSubstr("the best variant was STEPS=10, and is STEPS=200000"));
}

TEST_F(Specs, AHeadThatIsWrongCrashesOrDoesNotBuildBlocks) {
  for (const char* body : {"y[0] = 1;", "__builtin_trap();", "nonsense"}) {
    write(kTwiceSpec, body);
    const Ran ran = gate();
    EXPECT_EQ(ran.code, 1);
    EXPECT_EQ(verdict_of(ran), "CORRECTNESS") << body;
    EXPECT_TRUE(ran.at()["head"]["time_us"].is_null());
  }
  write(std::string(kTwiceSpec) + "[check]\nn = [3, 5]\n", std::string(kTwiceBody) + "if (n == 3) y[0] = 9;");
  const Ran ran = gate({"--trials", "1"});
  EXPECT_EQ(verdict_of(ran, "n=3"), "CORRECTNESS");
  EXPECT_EQ(ran.json["cases"].size(), 2) << "a sound check shape is not listed";
}

// The kernel does `later` in every process but the first two that load it: its own verification and the first round.
std::string failing_later(const TempFolder& folder, const std::string& later) {
  return fmt::format(
      "static const bool late = [] {{ FILE* f = fopen(\"{}/loads\", \"a\"); fputc('x', f); const long loads = "
      "ftell(f); "
      "fclose(f); return loads > 2; }}(); {} if (late) {{ {} }}",
      folder.path().string(), kTwiceBody, later);
}

TEST_F(Specs, AFailureInALaterRoundIsBlamedOnItsOwnSide) {
  for (const char* later : {"y[5] = 77;", "__builtin_trap();"}) {
    const TempFolder as_head;
    write(kTwiceSpec, failing_later(as_head, later), "prelude = '#include <cstdio>'");
    const Ran ran = gate();
    EXPECT_EQ(verdict_of(ran), "CORRECTNESS") << ran.shown();
    commit();
    std::filesystem::remove(as_head.path() / "loads");
    write(kTwiceSpec, kTwiceBody);
    EXPECT_EQ(verdict_of(gate()), "NEW") << later;
    commit();
  }
}

TEST_F(Specs, ABrokenBaseIsNew) {
  for (const auto& [spec, body] :
       {std::pair<std::string, std::string>{kTwiceSpec, "y[0] = 1;"}, {"[axes", kTwiceBody}}) {
    write(spec, body);
    commit();
    write(kTwiceSpec, after_work("200000"));
    const Ran ran = gate();
    EXPECT_EQ(verdict_of(ran), "NEW");
    EXPECT_EQ(ran.code, 0);
    EXPECT_THAT(ran.out, HasSubstr("Nothing was compared"));
  }
}

TEST_F(Specs, AChangedShapeOrReferenceIsCalledOutAndNeverARegression) {
  write(replace_all(kTwiceSpec, "f32[n]", "f32[2 * n]"), "n *= 2;" + after_work("200000"));
  const Ran shape = gate();
  EXPECT_EQ(verdict_of(shape), "NEW");
  EXPECT_THAT(shape.reason(), HasSubstr("the shape changed from x f32[1000], y f32[1000] to x f32[2000]"));
  write(replace_all(kTwiceSpec, "2 * x", "3 * x"), replace_all(after_work("200000"), "2 * x", "3 * x"));
  const Ran reference = gate();
  EXPECT_EQ(verdict_of(reference), "NEW");
  EXPECT_THAT(reference.reason(), HasSubstr("the reference"));
  write(replace_all(kTwiceSpec, "2 * x[i]", "x[i] + x[i]"), after_work("200000"));
  EXPECT_EQ(verdict_of(gate()), "REGRESSION") << "another spelling of the formula hides nothing";
}

TEST_F(Specs, WhatHeadDropsOrSkipsIsMissing) {
  write(kTwiceSpec, kTwiceBody, "where = 'n < 5'");
  EXPECT_EQ(verdict_of(gate()), "MISSING");
  EXPECT_EQ(gate({"--allow-missing", "spec/*"}).code, 0);
  commit();
  EXPECT_EQ(gate().code, 3) << "skipped on both sides";
  write(kTwiceSpec, kTwiceBody);
  commit();
  std::filesystem::remove(project.path() / "spec.toml");
  for (const char* target : {".", "spec.toml"}) EXPECT_EQ(verdict_of(gate({target})), "MISSING");
}

TEST_F(Specs, ALargerErrorIsNumerics) {
  const std::string keys = "tolerance = { rtol = 0.1, atol = 0.1 }";
  write(kTwiceSpec, after_work("200000"), keys);
  commit();
  write(kTwiceSpec, replace_all(kTwiceBody, "2 * x", "2.001F * x"), keys);
  const Ran ran = gate({"--fail-on-numerics"});
  EXPECT_EQ(verdict_of(ran), "NUMERICS");
  EXPECT_EQ(ran.code, 1);
}

TEST_F(Specs, EachSideRunsItsOwnSharedLibrary) {
  for (const auto& [side, steps] : {std::pair{"a", "0"}, {"b", "200000"}}) {
    const Path folder = project.path() / side;
    const Path source = project.write(
        folder / "work.cpp", fmt::format("void work(const float* x, float* y, int n) {{ {} }}", after_work(steps)));
    ASSERT_TRUE(run_program({{"c++", "-O2", "-shared", "-fPIC", source, "-o", folder / "libwork.so"}}).succeeded());
    project.write(
        folder / "k.cpp",
        "void work(const float*, float*, int);\nvoid twice(const float* x, float* y, int n) { work(x, y, n); }");
    project.write(folder / "s.toml",
                  fmt::format("{}[[kernel]]\nsource = 'k.cpp'\n{}link = ['-L.', 'work']", kTwiceSpec, kTwiceKeys));
  }
  const Ran ran = project.run({"compare", "a", "b"});
  EXPECT_EQ(verdict_of(ran), "REGRESSION") << ran.shown();
  EXPECT_EQ(ran.at()["pairing"], "alternating-processes");
}

TEST_F(Specs, TwoFilesMatchWhateverTheyAreCalled) {
  project.write("other.toml", read_file(project.path() / "spec.toml"));
  EXPECT_EQ(verdict_of(project.run({"compare", "spec.toml", "other.toml"})), "UNCHANGED");
}

class GateOnBackend : public OnBackend {};

TEST_P(GateOnBackend, SharesBuffersBetweenSidesThatKeepState) {
  const std::string spec =
      "inputs = { x = 'f32[1000]' }\noutputs = { x = 'f32[1000]' }\nreference = { formula = 'x[i] = 2 * x[i]' }\n";
  const std::string keys = "entry = 'twice'\nargs = ['x', 'spare']\nscratch = { spare = 'f32[SIZE]' }\n";
  write_source(
      "KERNEL twice(GLOBAL float* x, GLOBAL float* spare) { EACH(i, 1000) { spare[i] = x[i]; x[i] += spare[i]; } }");
  project.write("a.toml", spec + kernel(replace_all(keys, "SIZE", "1000")));
  project.write("b.toml", spec + kernel(replace_all(keys, "SIZE", "2000")));
  const Ran ran = project.run({"compare", "a.toml", "b.toml", "--trials", "3", "--threshold", "1000%"});
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.at()["trials"], 3);
  EXPECT_EQ(ran.at()["pairing"], "shared-worker");
}

KGAUGE_ON_EACH_BACKEND(GateOnBackend);
KGAUGE_ON_VULKAN_TOO(GateOnBackend);

}  // namespace
}  // namespace kgauge
