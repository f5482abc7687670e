// What every backend must do alike, through the whole path from a spec to a result.
#include "base/tensor_file.h"
#include "support/on_backend.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Conformance : public OnBackend {
 protected:
  static std::string dumped_device() { return GetParam() + (GetParam() == "cpu" || on_metal() ? "" : "_0"); }
  Ran run_twice(const std::string& source, const Strings& words = {"check"}, const std::string& keys = "") {
    return run(kTwiceSpec + kernel(kTwiceKeys + keys), source, words);
  }
};
KGAUGE_ON_EACH_BACKEND(Conformance);
KGAUGE_ON_VULKAN_TOO(Conformance);

TEST_P(Conformance, VerifiesAndTimesARightKernel) {
  const Ran ran = run_twice(twice_source(), {"run", "--samples", "12", "--warmup", "3", "--seed", "7"});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  const nlohmann::json& c = ran.at();
  EXPECT_EQ(c["id"], "spec/twice/n=1000");
  EXPECT_EQ(c["status"], "ok");
  EXPECT_EQ(c["flops"], 1000);
  EXPECT_EQ(c["bytes"], 8000);
  EXPECT_EQ(c["seed"], 7);
  EXPECT_EQ(c["fill"], "normal(0, 1)");
  EXPECT_EQ(c["error"]["max_abs"], 0);
  EXPECT_EQ(c["samples_us"].size(), 12);
  EXPECT_EQ(c["method"]["warmup"], 3);
  EXPECT_EQ(c["method"]["cache"], "cold");
  EXPECT_EQ(c["method"]["cold_by"], "rotation+eviction");
  EXPECT_EQ(c["method"]["timer"], GetParam() == "cpu"    ? "host-clock"
                                  : GetParam() == "cuda" ? "cupti"
                                  : on_metal()           ? "metal-timestamps"
                                  : on_vulkan()          ? "vulkan-timestamps"
                                                         : "opencl-events");
  EXPECT_EQ(c["launches"], GetParam() == "cpu" ? nlohmann::json() : nlohmann::json(1));
  EXPECT_GT(c["time_us"]["min"], 0);
  EXPECT_DOUBLE_EQ(c["gbps"], 8 / c["time_us"]["median"].get<double>());
}

TEST_P(Conformance, RecordsEachCacheRegime) {
  const Ran warm = run_twice(twice_source(), {"run", "--cache", "warm", "--samples", "6", "--batch", "5"});
  EXPECT_EQ(warm.at()["method"]["cache"], "warm");
  EXPECT_EQ(warm.at()["method"]["copies"], 1);
  EXPECT_EQ(warm.at()["method"]["batch"], 5);
  EXPECT_EQ(run_twice(twice_source(), {"run", "--samples", "6"}, "rotate = false").at()["method"]["cold_by"], "flush");
  EXPECT_EQ(run_twice(twice_source(), {"run", "--sustained", "0.05"}).at()["method"]["sustained_s"], 0.05);
}

TEST_P(Conformance, GivesAWrongKernelNoSpeed) {
  const Ran ran = run_twice(twice_source("EACH(i, n) y[i] = 3 * x[i];"), {"run"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.status(), "wrong");
  for (const char* key : {"time_us", "gbps", "gflops"}) EXPECT_TRUE(ran.at()[key].is_null()) << key;
  EXPECT_THAT(ran.out, AllOf(HasSubstr("1.5 times the reference"), HasSubstr("repeat with: kgauge run spec.toml"),
                             Not(HasSubstr("GB/s"))));
}

TEST_P(Conformance, ShowsCompilerErrorsAtTheUsersLine) {
  const Ran ran = run_twice("// one\n// two\n" + twice_source("y[0] = missing;"));
  EXPECT_EQ(ran.code, 2);
  EXPECT_EQ(ran.status(), "error");
  EXPECT_THAT(ran.err,
              AllOf(testing::StartsWith("spec.toml:10: "), HasSubstr(source_name() + ":3"), HasSubstr("missing")));
}

TEST_P(Conformance, RefusesArgumentsThatDoNotFit) {
  for (const char* arguments :
       {"['x', 'y']", "['x', 'y', 'i32(n)', 'x']", "['x', 'i32(n)', 'y']", "['x', 'y', 'f32(n)']"}) {
    // Metal does not list the parameters that a kernel leaves unused, so one too many cannot be told.
    if (on_metal() && has_text(arguments, "'x']")) continue;
    // Buffers and push constants are counted apart.
    if (on_vulkan() && has_text(arguments, "'y']") && has_text(arguments, "i32")) continue;
    const Ran ran = run(kTwiceSpec + kernel(fmt::format("entry = 'twice'\nargs = {}", arguments)), twice_source());
    EXPECT_EQ(ran.code, 2) << arguments << ran.shown();
    EXPECT_THAT(ran.err, HasSubstr(GetParam() == "cpu" ? "spec.toml:17" : "spec.toml:19")) << arguments;
  }
  const Ran ran = run_twice(replace_all(twice_source(), "float* x", on_metal() ? "half* x" : "double* x"));
  EXPECT_EQ(ran.code, 2) << ran.shown();
}

TEST_P(Conformance, NamesAMissingEntry) {
  const Ran ran = run_twice("KERNEL twine(GLOBAL float* x, GLOBAL float* y, int n) {}");
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, HasSubstr("twice"));
}

TEST_P(Conformance, RebuildsWhenAnIncludedFileChanges) {
  const std::string source = "#include \"outer.h\"\n" + twice_source("EACH(i, n) y[i] = FACTOR * x[i];");
  project.write("outer.h", "#include \"inner.h\"\n");
  for (const char* factor : {"2", "3", "2"}) {
    project.write("my headers/inner.h", fmt::format("#define FACTOR {}\n", factor));
    const Ran ran = run_twice(source, {"check"}, "include = ['my headers']");
    EXPECT_EQ(ran.status(), factor[0] == '2' ? "ok" : "wrong") << ran.shown();
  }
}

TEST_P(Conformance, SweepsDefinesAndSkipsByWhere) {
  const Ran ran = run_twice(twice_source("EACH(i, n) y[i] = FACTOR * x[i];"), {"run", "--samples", "6"},
                            "defines = { FACTOR = [2, 3, 4] }\nwhere = 'FACTOR < 4'");
  EXPECT_EQ(ran.status("FACTOR=2"), "ok");
  EXPECT_EQ(ran.status("FACTOR=3"), "wrong");
  EXPECT_EQ(ran.status("FACTOR=4"), "skipped");
  EXPECT_THAT(ran.out, HasSubstr("fastest twice: FACTOR=2"));
}

TEST_P(Conformance, PassesEveryKindOfScalar) {
  if (on_vulkan()) GTEST_SKIP() << "GLSL spells these otherwise, so Vulkan's own tests have them";
  // Metal has no doubles, and refuses a null that a kernel uses.
  const auto fitted = [](const std::string& text) {
    return on_metal()
               ? replace_all(replace_all(replace_all(text, "f64(", "f32("), "double", "float"), "0.1 && !none", "0.1f")
               : text;
  };
  const Ran ran = run(
      kTwiceSpec +
          kernel(fitted("entry = 'k'\nargs = ['x', 'y', 'i32(-n)', 'u32(2^31)', 'i64(-2^40)', 'u64(2^41)', 'f32(0.5)', "
                        "'f64(0.1)', 'null', { struct = ['i32(3)', 'f64(4)', 'f32(5)'] }]")),
      fitted(R"(typedef struct { int a; double b; float c; } S;
KERNEL k(GLOBAL float* x, GLOBAL float* y, int n, unsigned u, long l, unsigned long ul, float f, double d,
         GLOBAL float* none, S s) {
  const bool right = u == 1u << 31 && l == -(1L << 40) && ul == 1UL << 41 && d == 0.1 && !none && s.a == 3 &&
                     s.b == 4 && s.c == 5;
  EACH(i, -n) y[i] = right ? x[i] / f : 0;
})"));
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
}

TEST_P(Conformance, ChainsStepsThroughScratch) {
  const Ran ran =
      run(kTwiceSpec + kernel(R"(name = 'two'
scratch = { half = 'f32[n]' }
[[kernel.step]]
entry = 'scale'
args = ['x', 'half', 'f32(0.5)', 'i32(n)']
[[kernel.step]]
entry = 'scale'
args = ['half', 'y', 'f32(4)', 'i32(n)'])"),
          "KERNEL scale(GLOBAL float* x, GLOBAL float* y, float by, int n) { EACH(i, n) y[i] = by * x[i]; }",
          {"run", "--samples", "6"});
  ASSERT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(ran.at()["bytes"], 8000);
  EXPECT_LE(ran.at()["busy_us"], ran.at()["span_us"]);
  EXPECT_EQ(ran.at()["launches"], GetParam() == "cpu" ? nlohmann::json() : nlohmann::json(2));
}

TEST_P(Conformance, RestoresStateBetweenLaunches) {
  const std::string spec = R"([axes]
n = [1000, 1000000]
[inputs]
x = "f32[n]"
[outputs]
x = "f32[n]"
y = { type = "f32[n]", init = "zeros" }
[reference]
formula = "y[i] = x[i]; x[i] = x[i] + 1"
)" + kernel(kTwiceKeys);
  for (const char* cache : {"cold", "warm"}) {
    const Ran ran = run(spec, twice_source("EACH(i, n) y[i] += x[i]++;"),
                        {"run", "--cache", cache, "--samples", "70", "--warmup", "0", "--batch", "4"});
    EXPECT_EQ(ran.count("ok"), 2) << ran.shown();
  }
}

TEST_P(Conformance, ArrangesLayouts) {
  const std::string spec =
      "[inputs]\nx = 'f32[20, 50]'\n[outputs]\ny = 'f32[20, 50]'\n[reference]\nformula = 'y[i,j] = x[i,j]'\n";
  const std::string keys = "entry = 'twice'\nargs = ['x', 'y', 'i32(1000)']\n";
  const Ran ran = run(spec + kernel(keys + "name = 'in'\nlayout = { x = [1, 0] }") +
                          kernel(keys + "name = 'out'\nlayout = { y = [1, 0] }"),
                      twice_source("EACH(i, n) y[i] = x[i % 50 * 20 + i / 50];"));
  EXPECT_EQ(ran.status("/in"), "ok");
  EXPECT_EQ(ran.status("/out"), "wrong");
}

TEST_P(Conformance, MovesEveryPlainDtype) {
  const std::string in_bytes =
      on_vulkan() ? "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                    "KERNEL move(uint8_t* x, uint8_t* y, int n) { EACH(i, n) y[i] = x[i]; }"
                  : replace_all(
                        "KERNEL move(GLOBAL void* x, GLOBAL void* y, int n) { EACH(i, n) ((GLOBAL char*)y)[i] = "
                        "((GLOBAL char*)x)[i]; }",
                        "void*", on_metal() ? "char*" : "void*");
  const Ran ran = run(R"([axes]
T = ["f64", "f32", "f16", "bf16", "f8e4m3", "f8e5m2", "i8", "u8", "i16", "i32", "u32", "i64", "bool"]
[inputs]
x = "T[301]"
[outputs]
y = "T[301]"
[reference]
formula = "y[i] = x[i]"
)" + kernel("entry = 'move'\nargs = ['x', 'y', 'i32(301 * sizeof(T))']"),
                      in_bytes);
  EXPECT_EQ(ran.count("ok"), 13) << ran.shown();
}

TEST_P(Conformance, FillsWithTheSameBitsAsTheCpu) {
  const std::string tensors = R"toml([inputs]
a = "f32[999]"
b = { type = "bf16[999]", fill = "uniform(-3, 5)" }
c = { type = "i32[999]", fill = "integers(-7, 1000)" }
d = { type = "f64[999]", fill = "normal(1, 2)" }
e = "q4_K[2, 256]"
)toml";
  project.write("host.cpp", "void nothing() {}");
  const Ran ran = run(tensors + kernel("name = 'ours'\nentry = 'nothing'\nargs = ['a']") +
                          "[[kernel]]\nname = 'host'\nsource = 'host.cpp'\nentry = 'nothing'\n",
                      "KERNEL nothing(GLOBAL float* a) {}", {"check", "--dump", "dump"});
  ASSERT_EQ(ran.count("unverified"), 2) << ran.shown();
  EXPECT_EQ(ran.code, 3);
  const std::string device = dumped_device();
  for (const char* file : {"a.npy", "b.npy", "c.npy", "d.npy", "e.blocks.npy"}) {
    EXPECT_TRUE(read_file(project.path() / "dump" / ("spec_ours@" + device) / file) ==
                read_file(project.path() / "dump/spec_host@cpu" / file))
        << file;
  }
}

TEST_P(Conformance, ChecksAgainstAFunctionAndAgainstFiles) {
  project.write("reference.cpp",
                "void doubled(const double* x, double* y, long n) { for (long i = 0; i < n; ++i) y[i] = 2 * x[i]; }");
  const std::string by_function =
      replace_all(kTwiceSpec, "formula = \"y[i] = 2 * x[i]\"", "source = 'reference.cpp'\nentry = 'doubled'");
  const std::string folder = "dump/spec_twice_n=1000@" + (dumped_device());
  const std::string by_files = replace_all(
      replace_all(kTwiceSpec, "formula = \"y[i] = 2 * x[i]\"", "files = { y = '" + folder + "/y.expected.npy' }"),
      "x = \"f32[n]\"", "x = { type = 'f32[n]', fill = '" + folder + "/x.npy' }");
  ASSERT_EQ(run_twice(twice_source(), {"check", "--dump", "dump"}).code, 0);
  for (const std::string& spec : {by_function, by_files}) {
    EXPECT_EQ(run(spec + kernel(kTwiceKeys), twice_source()).status(), "ok");
    EXPECT_EQ(run(spec + kernel(kTwiceKeys), twice_source("EACH(i, n) y[i] = 2.002f * x[i];")).status(), "wrong");
  }
}

TEST_P(Conformance, CatchesStrayAccesses) {
  const Ran ran = run_twice(twice_source(R"(
  EACH(i, n) y[i] = 2 * x[i] + (FAULT == 3 && i == 7 ? 1e-30f * x[n] : 0);
  EACH(i, 1) { if (FAULT == 0) y[n + 2] = 1; if (FAULT == 1) y[i - 1] = 1; if (FAULT == 2) x[0] = 1; })"),
                            {"check"}, "defines = { FAULT = [0, 1, 2, 3] }");
  EXPECT_THAT(ran.reason("FAULT=0"), HasSubstr("3 elements past the end of y"));
  // Vulkan's indices have no sign, and its drivers drop a write that far out.
  if (!on_vulkan()) {
    EXPECT_THAT(ran.reason("FAULT=1"), HasSubstr("1 element before the start of y"));
  }
  EXPECT_THAT(ran.reason("FAULT=2"), HasSubstr("changed its input x"));
  EXPECT_THAT(ran.reason("FAULT=3"), AllOf(HasSubstr("y[7]"), HasSubstr("reads out of bounds")));
}

TEST_P(Conformance, LosesOnlyTheCaseThatFaultsOrHangs) {
  if (!may_hang()) GTEST_SKIP() << kWhyNoHang;
  if (on_vulkan()) GTEST_SKIP() << "a shader has no address to fault at, and a software driver ends every loop";
  const Ran ran = run_twice(twice_source(R"(
  volatile GLOBAL float* at = x;
  if (FAULT == 1) at[1L << 44] = 1;
  while (FAULT == 3 && at[0] != 1e30f) {}
  EACH(i, n) y[i] = 2 * x[i];)"),
                            {"check", "--timeout", "4"}, "defines = { FAULT = [0, 1, 2, 3, 4] }");
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.count("ok"), 3) << ran.shown();
  EXPECT_EQ(ran.status("FAULT=1"), "crashed");
  EXPECT_EQ(ran.status("FAULT=3"), "crashed");
  EXPECT_THAT(ran.reason("FAULT=3"), HasSubstr("timeout"));
}

TEST_P(Conformance, RefusesATensorTooLargeForTheDevice) {
  const Ran ran = run_twice(twice_source(), {"run", "--axis", "n=2^42"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, ContainsRegex("^spec.toml:4: .*too large"));
}

}  // namespace
}  // namespace kgauge
