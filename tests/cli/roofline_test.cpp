// Ceilings and bounds, as a user meets them.
#include <atomic>
#include <future>

#include "base/parallel.h"
#include "support/cpu_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

TEST(NominalRoofline, AnswersWithNoDevice) {
  const auto bound = [](Strings words) {
    words.insert(words.begin(), {"roofline", "--spec"});
    const nlohmann::json found = Project().run(words).json["ceilings"][0]["roofline"];
    return fmt::format("{} {:g}", found["roof"].get<std::string>(), found["bound_us"].get<double>());
  };
  EXPECT_EQ(bound({"m4", "--bytes", "120e6", "--flops", "2.3e9"}), "dram 1000");
  EXPECT_EQ(bound({"m4", "--bytes", "120 MB", "--flops", "9.2GFLOP"}), "f32 2000");
  EXPECT_EQ(bound({"m4", "--bytes", "1.5KiB"}), "dram 0.0128");
  EXPECT_EQ(bound({"h100", "--flops", "2*4096^3", "--dtype", "bfloat16"}), "tensor_bf16 138.968");
  EXPECT_EQ(bound({"h100", "--flops", "67T", "--dtype", "f32"}), "f32 1e+06");
  EXPECT_EQ(bound({"h100", "--flops", "1979G", "--dtype", "int8"}), "tensor_int8 1000");
  EXPECT_THAT(Project().run({"roofline", "--spec", "m4", "--bytes", "120M"}).out,
              HasSubstr("memory-bound: at least 1000 µs"));
  EXPECT_THAT(Project().run({"roofline", "--list"}).out, HasSubstr("mi300x"));
}

TEST(NominalRoofline, RefusesBadUsageWithItsCause) {
  const std::vector<std::pair<Strings, std::string>> mistakes{
      {{"m9-max"}, "did you mean"},
      {{"m4", "--bytes", "lots"}, "--bytes: 'lots'"},
      {{"m4", "--bytes=-1"}, "0 or more"},
      {{"m4", "--flops", "inf"}, "--flops"},
      {{"m4", "--dtype", "f61"}, "did you mean"},
      {{"m4", "--flops", "1", "--dtype", "f64"}, "no figure for f64"},
      {{"m4", "--device", "cpu"}, "excludes"}};
  for (auto [words, cause] : mistakes) {
    words.insert(words.begin(), {"roofline", "--spec"});
    const Ran ran = Project().run(words);
    EXPECT_EQ(ran.code, 2) << join(words, " ");
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

TEST(MeasuredRoofline, SaysWhyADeviceHasNone) {
  const Ran ran = Project().run({"roofline", "--device", "cuda"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(ran.code, 3);
  EXPECT_THAT(ran.err, HasSubstr("no cuda device"));
}

class Probes : public OnBackend {};

TEST_P(Probes, RunOnceAndBoundEveryResult) {
  const Strings own_cache{"KGAUGE_CACHE_DIR=" + (project.path() / "cache").string(), "KGAUGE_STAND_IN=address_spaces"};
  const Ran first = project.run({"roofline", "--device", GetParam()}, own_cache);
  ASSERT_EQ(first.code, 0) << first.shown();
  nlohmann::json ceilings = first.json["ceilings"][0];
  for (const char* key : {"probing_s", "read_gbps", "write_gbps", "copy_gbps", "cache_gbps", "launch_us"})
    EXPECT_GT(ceilings[key], 0) << key;
  EXPECT_GT(ceilings["gflops"]["f32"], 0);

  const Ran ran = project.run(
      {"run", "relu", "--device", GetParam(), "--axis", "n=256", "--axis", "T=f32", "--samples", "6"}, own_cache);
  const nlohmann::json& c = ran.at("n=256");
  EXPECT_DOUBLE_EQ(c["roofline"]["fraction"],
                   c["roofline"]["bound_us"].get<double>() / c["time_us"]["median"].get<double>());
  EXPECT_TRUE(ran.at("n=37")["roofline"].is_null());
  EXPECT_THAT(ran.out, HasSubstr("of limit"));
  // Whether the machine is busy is not ours to choose.
  if (ceilings.contains("busy")) return;
  EXPECT_GE(ran.json["ceilings"][0]["dram_gbps"], ceilings["dram_gbps"]);
  EXPECT_EQ(project.run({"roofline", "--device", GetParam()}, own_cache).json["ceilings"][0]["probing_s"], 0);
}

KGAUGE_ON_EACH_BACKEND(Probes);
KGAUGE_ON_VULKAN_TOO(Probes);

class RooflineOfARun : public CpuProject {
 protected:
  Ran timed(Strings more = {}) {
    more.insert(more.begin(), {"run", "spec.toml", "--samples", "6"});
    return project.run(more, {"KGAUGE_CACHE_DIR=" + (project.path() / "cache").string()});
  }
};

TEST_F(RooflineOfARun, FlagsATimeThatBeatsPhysics) {
  write(kTwiceSpec + std::string("flops = 1e18\n"), kTwiceBody);
  const Ran ran = timed();
  EXPECT_EQ(ran.code, 0);
  EXPECT_EQ(ran.at()["roofline"]["bound"], "compute");
  EXPECT_THAT(ran.at()["roofline"]["beats_physics"].get<std::string>(), HasSubstr("`flops`"));
  EXPECT_THAT(ran.out, HasSubstr("beats physics"));
}

TEST_F(RooflineOfARun, SavesNoCeilingsWhileEveryCoreIsBusy) {
  write(kTwiceSpec, kTwiceBody);
  std::atomic<bool> done = false;
  std::future<void> load = std::async(std::launch::async, [&] {
    parallel_for(usable_cores(), [&](int64_t) {
      while (!done) {
      }
    });
  });
  const Ran ran = timed();
  done = true;
  EXPECT_EQ(ran.json["ceilings"][0]["busy"], true);
  EXPECT_THAT(ran.out, HasSubstr("≤"));
  EXPECT_FALSE(is_folder(project.path() / "cache/ceilings"));
}

TEST_F(RooflineOfARun, RunsNoProbeForAWrongKernelOrWhenToldNotTo) {
  write(kTwiceSpec, "y[0] = x[n - 1];");
  EXPECT_TRUE(timed().at()["roofline"].is_null());
  write(kTwiceSpec, kTwiceBody);
  EXPECT_TRUE(timed({"--no-roofline"}).at()["roofline"].is_null());
  EXPECT_FALSE(is_folder(project.path() / "cache/ceilings"));
}

// A compiler that runs this line of shell first.
Strings with_compiler(const Project& project, const std::string& line) {
  const Path compiler = project.write("cxx", "#!/bin/sh\n" + line + "\nexec c++ \"$@\"\n");
  std::filesystem::permissions(compiler, std::filesystem::perms::owner_all);
  return {"CXX=" + compiler.string(), "KGAUGE_CACHE_DIR=cache"};
}

TEST_F(RooflineOfARun, KeepsTheTimeWhenTheProbesDoNotBuild) {
  write(kTwiceSpec, kTwiceBody);
  const Strings variables = with_compiler(
      project,
      R"(for word; do case "$word" in */unit) grep -q probe_read "$word" && echo refused && exit 1; esac; done)");
  const Ran ran = project.run({"run", "spec.toml", "--samples", "6"}, variables);
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_GT(ran.at()["time_us"]["median"], 0);
  EXPECT_THAT(ran.notes(), testing::AllOf(HasSubstr("no roofline"), HasSubstr("refused")));
}

// As on a Mac.
TEST_F(RooflineOfARun, NeedsNoOpenMp) {
  const Ran ran = project.run({"run", "relu", "--device", "cpu", "--axis", "n=64", "--axis", "T=f32", "--samples", "6"},
                              with_compiler(project, R"(case "$*" in *-fopenmp*) exit 1; esac)"));
  EXPECT_GT(ran.at("n=64")["roofline"]["bound_us"], 0) << ran.shown();
  EXPECT_THAT(ran.json["machine"]["devices"][0]["driver"].get<std::string>(), HasSubstr("without OpenMP"));
}

}  // namespace
}  // namespace kgauge
