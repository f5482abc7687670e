// A change does not get past the gate by changing the spec, and is not held up for merely respelling it.
#include <gmock/gmock.h>

#include "gate/git_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

const std::string kSlowTwice = std::string("for (volatile int s = 0; s < 200000; s = s + 1) {}") + kTwiceBody;
const std::string kCheckedSpec =
    replace_all(kTwiceSpec, "x = \"f32[n]\"", "x = { type = 'f32[n]', fill = ['normal', 'normal(0, 100)'] }") +
    "[check]\nn = [7]\n";

class Weakening : public GitProject {
 protected:
  void SetUp() override {
    GitProject::SetUp();
    write(kCheckedSpec, kTwiceBody);
    commit();
  }
};

TEST_F(Weakening, BlocksInEveryForm) {
  const auto edited = [](const char* from, const char* to) { return replace_all(kCheckedSpec, from, to); };
  for (const auto& [spec, keys, id, why] : std::vector<std::array<std::string, 4>>{
           {edited("n = [7]", ""), "", "n=7", "no longer checks this shape"},
           {edited(", 'normal(0, 100)'", ""), "", "n=1000", "no longer checks x with normal(0, 100)"},
           {edited("formula = \"y[i] = 2 * x[i]\"", ""), "", "n=1000", "head is not: no reference"},
           {edited("2 * x[i]", "(2 * x[i] + 1e4) - 1e4"), "", "n=1000", "times the error"},
           {kCheckedSpec, "tolerance = { rtol = 0.01 }", "n=1000", "head is held to rtol 0.01"},
           {kCheckedSpec, "params = { P = ['f32', 'bf16'] }\nprecision = 'P'", "n=1000", "head is held to bf16"}}) {
    write(spec, kTwiceBody, keys);
    const Ran ran = gate();
    EXPECT_EQ(verdict_of(ran, id), "WEAKENED") << why << ran.shown();
    EXPECT_THAT(ran.reason(id), HasSubstr(why));
    EXPECT_EQ(ran.code, 1);
    EXPECT_EQ(gate({"--allow-weakened", "spec/*"}).code, 0);
  }
}

TEST_F(Weakening, ThatIsAllowedDoesNotAllowASlowdown) {
  write(kCheckedSpec, kSlowTwice, "precision = 'bf16'");
  EXPECT_EQ(verdict_of(gate({"--allow-weakened", "*"})), "REGRESSION");
}

TEST_F(Weakening, IsNotAStricterSpecOrAFirstOne) {
  write(replace_all(replace_all(kCheckedSpec, "[7]", "[7, 9]"), "'normal(0, 100)'", "'normal(0,1e2)', 'ones'"),
        kTwiceBody, "tolerance = { rtol = 0 }");
  EXPECT_EQ(verdict_of(gate()), "UNCHANGED");
  project.write("first.toml", read_file(project.path() / "spec.toml"));
  EXPECT_EQ(gate().code, 0);
  EXPECT_EQ(gate({"--fail-on-new"}).code, 1);
}

class SameProblem : public GitProject {
 protected:
  // y = a - b, under the given names.
  void write_difference(const std::string& file, const std::string& inputs, const std::string& formula,
                        const std::string& args, bool slow) {
    project.write(
        "k.cpp",
        fmt::format(
            "void k(const float* a, const float* b, float* y) {{ for (volatile int s = 0; s < {}; s = s + 1) {{}}"
            "for (int i = 0; i < 99; ++i) y[i] = a[i] - b[i]; }}",
            slow ? 200000 : 0));
    project.write(file,
                  fmt::format("{}\nreference.formula = '{}'\n[[kernel]]\nsource = 'k.cpp'\nentry = 'k'\nargs = [{}]",
                              inputs, formula, args));
  }
};

TEST_F(SameProblem, WhateverItsNamesAndItsSpelling) {
  const std::string plain = "axes.n = 99\ninputs = { a = 'f32[n]', b = 'f32[n]' }\noutputs.y = 'f32[n]'";
  write_difference("s.toml", plain, "y[i] = a[i] - b[i]", "'a', 'b', 'y'", false);
  commit();
  write_difference("s.toml", plain, "y[j] = (a[j] / 3 - b[j] * 0.333333333333) * 3", "'a', 'b', 'y'", true);
  EXPECT_EQ(verdict_of(gate()), "REGRESSION");
  write_difference("s.toml", "axes.n = 99\ninputs = { b = 'f32[n]', a = 'f32[n]' }\noutputs.y = 'f32[n]'",
                   "y[i] = -b[i] + a[i]", "'a', 'b', 'y'", true);
  EXPECT_EQ(verdict_of(gate()), "REGRESSION");

  std::filesystem::remove(project.path() / "s.toml");
  const std::string renamed =
      "axes.size = 99\ninputs = { p = 'f32[size]', q = 'f32[size]' }\noutputs.out = 'f32[size]'";
  write_difference("t.toml", renamed, "out[i] = p[i] - q[i]", "'p', 'q', 'out'", false);
  EXPECT_EQ(verdict_of(gate()), "UNCHANGED");
  write_difference("t.toml", renamed, "out[i] = p[i] - q[i]", "'p', 'q', 'out'", true);
  EXPECT_EQ(verdict_of(gate()), "REGRESSION");
  EXPECT_EQ(verdict_of(gate({"--shard", "1/2"})), "REGRESSION");
}

TEST_F(SameProblem, IsNotOneThatDiffersInOneElement) {
  write(kTwiceSpec, kTwiceBody);
  commit();
  write(replace_all(kTwiceSpec, "2 * x[i]", "where(i == 500, 7, 2 * x[i])"), kSlowTwice + "y[500] = 7;");
  EXPECT_EQ(verdict_of(gate()), "NEW");
}

TEST_F(SameProblem, BlocksForAVariantThatCannotBeBuiltOnlyIfItCouldBeBefore) {
  const auto with_limit = [&](const char* limit) {
    write(kTwiceSpec, fmt::format("static_assert(TILE <= {}); {}", limit, kTwiceBody),
          "defines = { TILE = [32, 64, 128] }");
  };
  with_limit("64");
  commit();
  EXPECT_EQ(verdict_of(gate()), "UNCHANGED");
  with_limit("32");
  EXPECT_EQ(verdict_of(gate()), "CORRECTNESS");
}

}  // namespace
}  // namespace kgauge
