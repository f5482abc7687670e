// What the timed launches are given, and what is said of them.
#include <set>

#include "support/cpu_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class TimedOnCpu : public CpuProject {
 protected:
  Ran timed() { return run({"run", "--samples", "20", "--batch", "16", "--no-roofline"}); }
  // The kernel leaves a line for each call.
  [[nodiscard]] size_t distinct_inputs() const {
    const Strings lines = split(read_file(project.path() / "seen"), '\n');
    return std::set<std::string>(lines.begin(), lines.end()).size();
  }
  static constexpr const char* kNoting =
      "static FILE* seen = fopen(\"seen\", \"w\"); fprintf(seen, \"%a\\n\", x[0]); fflush(seen);";
};

TEST_F(TimedOnCpu, CopiesHoldDifferentValues) {
  write(kTwiceSpec, kNoting + std::string(kTwiceBody), "prelude = '#include <stdio.h>'");
  EXPECT_EQ(timed().status(), "ok");
  EXPECT_GT(distinct_inputs(), 256);
}

TEST_F(TimedOnCpu, SoDoThoseThatAreUpdatedInPlace) {
  project.write(
      "k.cpp",
      fmt::format("#include <stdio.h>\nvoid k(float* x) {{ {} for (int i = 0; i < 999; ++i) x[i] *= 2; }}", kNoting));
  project.write("spec.toml",
                "inputs.x = 'f32[999]'\noutputs.x = 'f32[999]'\nreference.formula = 'x[i] = 2 * x[i]'\n"
                "[[kernel]]\nsource = 'k.cpp'\nentry = 'k'\nargs = ['x']");
  const Ran ran = run({"run", "--samples", "100", "--batch", "16", "--no-roofline"});
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_NEAR(distinct_inputs(), 256 + 20, 20);
}

TEST_F(TimedOnCpu, EveryCopyIsStillChecked) {
  write(kTwiceSpec, "static int calls; " + std::string(kTwiceBody) + " if (++calls > 50 && calls % 97 == 0) y[3] = 0;");
  EXPECT_THAT(timed().reason(), HasSubstr("in the timed launches"));
}

TEST_F(TimedOnCpu, CountsFollowTheLengthsThatAreTimed) {
  project.write(
      "k.cpp",
      "void k(const float* x, const int* len, float* y) { *y = 0; for (int j = 0; j < *len; ++j) *y += x[j]; }");
  project.write("spec.toml",
                "inputs = { x = 'f32[400]', len = { type = 'i32[]', fill = 100 } }\noutputs.y = 'f32[]'\n"
                "reference.formula = 'y = sum[j if j < len](x[j])'\n[[kernel]]\nsource = 'k.cpp'\nentry = 'k'\n"
                "args = ['x', 'len', 'y']");
  const Ran ran = timed();
  EXPECT_EQ(ran.at()["bytes"], 408);
  EXPECT_EQ(ran.at()["flops"], 100);
  EXPECT_THAT(ran.notes(), testing::Not(HasSubstr("upper limit")));
  EXPECT_THAT(run({"list"}).notes(), HasSubstr("upper limit"));
}

class Launches : public OnBackend {};

TEST_P(Launches, PointIntoTensorsAndAreListed) {
  const Ran ran =
      run(replace_all(kTwiceSpec, "1000", "2048") +
              kernel("[[kernel.step]]\nentry = 'twice'\nargs = ['x', 'y', 'i32(1024)']\n"
                     "[[kernel.step]]\nentry = 'rest'\nargs = ['x + 1024', 'y + n / 2', 'i32(1024)']"),
          twice_source() + replace_all(twice_source(), "twice", "rest"), {"run", "--samples", "6", "--no-roofline"});
  ASSERT_EQ(ran.status(), "ok") << ran.shown();
  if (GetParam() == "cpu" || on_metal()) return;
  EXPECT_EQ(ran.at()["kernels"].at(1)["name"], "rest");
  EXPECT_GT(ran.at()["host_us"], 0);
  EXPECT_THAT(ran.out, HasSubstr("twice "));
}

TEST_P(Launches, MayCountThreads) {
  const std::string spec = kTwiceSpec + replace_all(kernel(kTwiceKeys), "grid = [4]", "threads = [250]");
  const std::string body = "EACH(i, 256) for (int j = 4 * i; j < 4 * i + 4 {}; ++j) y[j] = 2 * x[j];";
  // Only CUDA cannot launch a part of a block.
  const bool rounds_up = GetParam() == "cuda" || GetParam() == "cpu";
  const Ran ran = run(spec, twice_source(replace_all(body, "{}", rounds_up ? "&& j < n" : "")));
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(has_text(ran.notes(), "work-groups of [50]"), GetParam() == "opencl");
}

KGAUGE_ON_EACH_BACKEND(Launches);

}  // namespace
}  // namespace kgauge
