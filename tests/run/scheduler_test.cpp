// What is compiled, evaluated and run when.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>

#include "base/parallel.h"
#include "support/cpu_project.h"
#include "support/running.h"

namespace kgauge {
namespace {

constexpr const char* kTenVariants = "params = { V = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] }\n";

double metric_total(const Ran& ran, const std::string& name) {
  double total = 0;
  for (const nlohmann::json& c : ran.json.at("cases")) {
    for (const nlohmann::json& metric : c.at("metrics"))
      total += metric["name"] == name ? metric["value"].get<double>() : 0;
  }
  return total;
}

class Variants : public OnBackend {};

TEST_P(Variants, EvaluateTheirReferenceOnceForEachFill) {
  const std::string spec =
      replace_all(kTwiceSpec, "x = \"f32[n]\"", "x = { type = 'f32[n]', fill = ['normal', 'uniform(0, 1)'] }");
  const Ran ran = run(spec + kernel(std::string(kTwiceKeys) + kTenVariants), twice_source());
  EXPECT_EQ(ran.count("ok"), 10) << ran.shown();
  EXPECT_EQ(metric_total(ran, "reference_evaluations"), 3) << "two fills, and new values of the first";
}

TEST_P(Variants, ThatDoNotFitAreSkippedIfAnotherRuns) {
  const bool cpu = GetParam() == "cpu";
  const std::string keys = kernel(kTwiceKeys + std::string("params = { B = [64, 16777216] }\n") +
                                  (cpu ? "scratch = { t = 'f32[B, B]' }" : ""));
  const Ran ran = run(kTwiceSpec + replace_all(keys, "block = [64]", "block = ['B']"), twice_source());
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.status("B=16777216"), "skipped");
  EXPECT_EQ(ran.at("B=16777216")["cause"], "does-not-fit");
  EXPECT_EQ(project.run({"check", "spec.toml", "--axis", "B=16777216"}).code, 2);
}

KGAUGE_ON_EACH_BACKEND(Variants);

class Scheduling : public CpuProject {};

TEST_F(Scheduling, CallsAFunctionReferenceOnceForEachFillThoughVariantsCrash) {
  project.write("ref.cpp", R"(#include <cstdio>
void ref(const double* x, double* y, long n) {
  FILE* calls = fopen("calls", "a");
  fputc('x', calls), fclose(calls);
  while (n--) y[n] = 2 * x[n];
})");
  const std::string spec =
      replace_all(kTwiceSpec, "formula = \"y[i] = 2 * x[i]\"", "source = 'ref.cpp'\nentry = 'ref'");
  write(spec, kTwiceBody);
  EXPECT_EQ(run().count("ok"), 1);
  const std::string for_one = read_file(project.path() / "calls");
  write(spec, std::string(kTwiceBody) + "if (CRASH) __builtin_trap();",
        std::string(kTenVariants) + "defines = { CRASH = [1, 0] }");
  EXPECT_EQ(run().count("ok"), 10);
  EXPECT_EQ(read_file(project.path() / "calls"), for_one + for_one);
}

TEST_F(Scheduling, ReportsResultsWhileAVariantStillCompiles) {
  if (usable_cores() < 2) GTEST_SKIP() << "one core compiles one variant at a time";
  // The compiler waits for ever for a writer to this header.
  ASSERT_EQ(::mkfifo((project.path() / "slow.h").c_str(), 0600), 0);
  write(replace_all(kTwiceSpec, "1000", "[8, 9]"), kTwiceBody,
        "defines = { SLOW = [1, 0] }\nprelude = '''#if SLOW\n#include \"slow.h\"\n#endif'''");
  const Running running(project.path(), {"check", "spec.toml", "--json", "out.json"});
  EXPECT_TRUE(eventually(
      [&] { return split(try_read_file(project.path() / "out.json.journal").value_or(""), '\n').size() == 3; }));
  EXPECT_EQ(describe_exit(running.end_with(SIGINT)), "exited with code 130");
  EXPECT_EQ(Ran{.json = nlohmann::json::parse(read_file(project.path() / "out.json"))}.count("ok"), 2);
  EXPECT_TRUE(eventually([&] { return running.processes() == 0; }));
}

TEST_F(Scheduling, SumsUpManyExcludedVariantsInTheTableAndKeepsThemInTheJson) {
  write(kTwiceSpec, kTwiceBody, "params = { A = [1, 2, 3, 4, 5, 6], B = [1, 2, 3, 4, 5, 6] }\nwhere = 'A + B == 2'");
  const Ran ran = run();
  EXPECT_EQ(ran.count("skipped"), 35);
  EXPECT_THAT(ran.out, testing::HasSubstr("35 cases skipped: excluded by where"));
  EXPECT_LT(split(ran.out, '\n').size(), 10);
}

TEST_F(Scheduling, ListsAnExcludedVariantAsSuchWhereItsDeviceIsAbsent) {
  project.write("k.cu", "");
  project.write("spec.toml",
                "[[kernel]]\nsource = 'k.cu'\nentry = 'k'\nparams = { B = [512, 2048] }\nwhere = 'B <= 1024'");
  EXPECT_EQ(project.run({"list", "spec.toml"}, {"CUDA_VISIBLE_DEVICES=-1"}).at("B=2048")["cause"], "excluded");
}

TEST_F(Scheduling, FindsSpecsBehindLinksAndAmongOtherToolsFiles) {
  write(kTwiceSpec, kTwiceBody);
  project.write("top/book.toml", "[book]\ntitle = 'x'");
  project.write("real/k.cpp", read_file(project.path() / "k.cpp"));
  project.write("real/other.toml", read_file(project.path() / "spec.toml"));
  for (const auto& [link, to] : {std::pair{"top/more", "../real"}, {"top/again", "../real"}, {"top/up", ".."}})
    std::filesystem::create_directory_symlink(to, project.path() / link);
  EXPECT_EQ(project.run({"list", "top"}).at()["id"], "other/twice/n=1000");
}

TEST_F(Scheduling, DoesNotWriteResultsThroughALinkOverASpec) {
  write(kTwiceSpec, kTwiceBody);
  std::filesystem::create_symlink("spec.toml", project.path() / "out.json");
  EXPECT_THAT(run({"check", "--json", "out.json"}).err, testing::HasSubstr("would write over this"));
}

}  // namespace
}  // namespace kgauge
