// `kgauge tune` on kernels whose time is a spin that their params set.
#include "base/process.h"
#include "support/cpu_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class Tune : public CpuProject {
 protected:
  // V is an argument, so that all variants share one build.
  void write_kernel(const std::string& body, const std::string& params, const std::string& spec = kTwiceSpec) {
    project.write("k.cpp",
                  "#include <chrono>\n#include <cstdlib>\n#include <fstream>\n#include <string>\n"
                  "static void spin(int us) {\n"
                  "  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(us);\n"
                  "  while (std::chrono::steady_clock::now() < end) {}\n}\n"
                  "void twice(const float* x, float* y, int n, int V) {\n" +
                      body + "\n" + kTwiceBody + "\n}\n");
    project.write("spec.toml", spec + "\n[[kernel]]\nsource = 'k.cpp'\nentry = 'twice'\n" +
                                   "args = ['x', 'y', 'i32(n)', 'i32(V)']\n" + params + "\n");
  }
  Ran tune(const Strings& more = {}) {
    Strings words{"tune", "--cache", "warm", "--no-roofline"};
    append(words, more);
    return run(words);
  }
  static int outcomes(const nlohmann::json& tuning, const std::string& outcome) {
    for (const nlohmann::json& each : tuning["outcomes"]) {
      if (each["outcome"] == outcome) return each["count"];
    }
    return 0;
  }
};

TEST_F(Tune, NoWrongCrashingOrHangingVariantWins) {
  write_kernel(
      "if (V == 1) { for (int i = 0; i < n; ++i) y[i] = x[i]; return; }\n"
      "if (V == 2) std::abort();\n"
      "while (V == 3) spin(1000);\n"
      "if (V == 4) n -= n % 8;\n"  // wrong only at the [check] shape
      "static float first = x[0];\n"
      "if (V == 5 && x[0] != first) return;\n"  // and this only on other values
      "spin(V < 6 ? 0 : V == 7 ? 100 : 1000);",
      "params.V = { from = 1, to = 8 }", std::string(kTwiceSpec) + "\n[check]\nn = [33]");
  const Ran ran = tune({"--timeout", "3"});
  const nlohmann::json& tuning = ran.json["tuning"].at(0);
  EXPECT_EQ(tuning["best"], nlohmann::json({{"V", 7}})) << ran.shown();
  EXPECT_EQ(tuning["evaluated"], 8);
  EXPECT_EQ(tuning["space"], 8);
  EXPECT_EQ(tuning["time_us"], ran.at("n=1000,V=7")["time_us"]["median"]);
  EXPECT_EQ(ran.status("n=1000,V=7"), "ok");
  EXPECT_EQ(ran.status("n=33,V=7"), "ok");
  EXPECT_EQ(ran.status("n=1000,V=1"), "wrong");
  EXPECT_EQ(ran.status("n=1000,V=2"), "crashed");
  EXPECT_THAT(ran.at("n=1000,V=3")["cause"], testing::AnyOf("cut-off", "timeout"));
  EXPECT_EQ(ran.status("n=33,V=4"), "wrong");
  EXPECT_EQ(ran.status("n=1000,V=5"), "wrong");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, HasSubstr("best: V=7 at "));
  EXPECT_THAT(ran.out, HasSubstr("wrong: spec/twice/n=1000,V=1"));
}

TEST_F(Tune, CallsOnlyFinalistsOkAndTimesIdenticalCodeOnce) {
  write_kernel("spin(V == 1 ? 50 : 200 * V);", "params = { V = { from = 1, to = 7 }, UNUSED = [0, 1] }");
  const Ran ran = tune();
  const nlohmann::json& tuning = ran.json["tuning"].at(0);
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(tuning["best"]["V"], 1);
  EXPECT_EQ(outcomes(tuning, "timed"), 7);
  EXPECT_EQ(outcomes(tuning, "identical"), 7);
  EXPECT_EQ(ran.count("ok"), 5);
  EXPECT_EQ(ran.count("unverified"), 9);
  EXPECT_EQ(tuning["importance"][0]["param"], "V");
}

TEST_F(Tune, CountsVariantsThatDoNotBuildOrSuitTheSpecAndGoesOn) {
  write_kernel("static_assert(B != 2);", "defines.B = [1, 2]\nparams.W = [1, 0]\nlet.V = '4 / W'");
  const Ran ran = tune();
  const nlohmann::json& tuning = ran.json["tuning"].at(0);
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(tuning["best"], nlohmann::json({{"W", 1}, {"B", 1}}));
  EXPECT_EQ(outcomes(tuning, "build"), 1);
  EXPECT_EQ(outcomes(tuning, "bad-input"), 2);
}

TEST_F(Tune, WithNoWinnerShowsTheErrorAndKeepsAnEarlierExport) {
  write_kernel("no such code", "params.V = { from = 1, to = 1000 }");
  project.write("best.json", "earlier");
  const Ran ran = tune({"--export", "best.json"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_TRUE(ran.json["tuning"][0]["best"].is_null());
  EXPECT_LT(ran.json["tuning"][0]["evaluated"], 100);
  EXPECT_THAT(ran.err, HasSubstr("k.cpp:"));
  EXPECT_EQ(read_file(project.path() / "best.json"), "earlier");
}

TEST_F(Tune, SearchesASpaceInWhichOneVariantInAMillionIsAllowed) {
  write_kernel("",
               "params = { V = { from = 1, to = 1000 }, W = { from = 1, to = 1000 }, X = { from = 1, to = 1000 } }\n"
               "where = 'V + W + X == 1500 and V * 2 - X == 77'");
  const Ran ran = tune({"--evaluations", "3"});
  const nlohmann::json& tuning = ran.json["tuning"].at(0);
  EXPECT_EQ(tuning["evaluated"], 3) << ran.shown();
  EXPECT_EQ(tuning["space"], 1e9);
  EXPECT_EQ(tuning["space_at_most"], true);
  EXPECT_EQ(tuning["best"]["V"].get<int>() * 2 - tuning["best"]["X"].get<int>(), 77);
}

TEST_F(Tune, ResumesWhatIsUnchangedAndNothingElse) {
  const std::string body = "static std::ofstream mark(\"ran-\" + std::to_string(V));\nif (V > 1) return;";
  const auto screened = [&] {
    int count = 0;
    for (int v = 2; v <= 6; ++v)
      count += std::filesystem::remove(project.path() / ("ran-" + std::to_string(v))) ? 1 : 0;
    return count;
  };
  write_kernel(body, "params.V = { from = 2, to = 6 }");
  tune({"--evaluations", "2"});
  EXPECT_EQ(screened(), 2);
  EXPECT_EQ(tune({"--resume"}).json["tuning"][0]["evaluated"], 5);
  EXPECT_EQ(screened(), 3);
  write_kernel(body + "\nspin(1);", "params.V = { from = 2, to = 6 }");
  tune({"--resume"});
  EXPECT_EQ(screened(), 5);
}

TEST_F(Tune, ExportsAWinnerForEachShapeWhichRunThenUses) {
  write_kernel("spin((V == 1) == (n == 8) ? 20 : 1000);", "params.V = [1, 2]",
               replace_all(kTwiceSpec, "1000", "[8, 64]") + "\n[check]\nn = [3]");
  const Ran ran = tune({"--export", "best.json", "--export", "best.h", "--export", "all_T4.json"});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  EXPECT_THAT(read_file(project.path() / "best.h"), HasSubstr("#define TUNED_SPEC_TWICE_N_64_V 2\n"));
  const nlohmann::json t4 = nlohmann::json::parse(read_file(project.path() / "all_T4.json"));
  EXPECT_EQ(t4["results"].size(), 4);
  EXPECT_EQ(t4["results"][0]["invalidity"], "correct");

  project.write("best.json", "\xEF\xBB\xBF" + replace_all(read_file(project.path() / "best.json"), "\n", "\r\n"));
  Strings ids;
  const Ran listed = run({"list", "--winners", "best.json"});
  for (const nlohmann::json& c : listed.json["cases"]) ids.push_back(split(c["id"].get<std::string>(), '/')[2]);
  EXPECT_THAT(ids, testing::ElementsAre("n=8,V=1", "n=64,V=2", "n=3,V=1", "n=3,V=2"));

  project.write("other.json",
                replace_all(read_file(project.path() / "best.json"), "\"device_name\": \"", "\"device_name\": \"Not "));
  EXPECT_THAT(run({"check", "--winners", "other.json"}).err, HasSubstr("other.json: spec/twice was tuned on Not "));
  EXPECT_THAT(run({"check", "--winners", "k.cpp"}).err, HasSubstr("k.cpp: this cannot be read as winners"));
}

TEST_F(Tune, ReplacesItsOwnHeaderAndNoOtherAndSpellsDtypesAsTheBackendDoes) {
  write_kernel("", "params = { V = 1, T = 'f32', ON = true }");
  for (int run = 0; run < 2; ++run) EXPECT_EQ(tune({"--export", "best.h"}).code, 0);
  EXPECT_THAT(read_file(project.path() / "best.h"), HasSubstr("_T float\n#define TUNED_SPEC_TWICE_ON 1\n"));
  project.write("mine.h", "int mine;");
  for (const char* file : {"mine.h", "k.cpp"})
    EXPECT_THAT(tune({"--export", file}).err, HasSubstr(std::string(file) + ": --export would write over this"));
}

TEST_F(Tune, ShardsShareTheShapesAndMergeAgain) {
  write_kernel("", "params.V = [1]", replace_all(kTwiceSpec, "1000", "[8, 64]") + "\n[check]\nn = [3]");
  for (const std::string shard : {"1", "2"}) tune({"--shard", shard + "/2", "--json", shard + ".json"});
  const Ran merged = project.run({"report", "1.json", "2.json"});
  EXPECT_EQ(merged.code, 0) << merged.shown();
  EXPECT_EQ(merged.json["tuning"].size(), 2);
  EXPECT_THAT(merged.out, HasSubstr("best: V=1 at "));
}

TEST_F(Tune, ShardsShareOneSpaceWithoutOverlap) {
  write_kernel("spin(V == 4 ? 20 : 500);", "params.V = { from = 1, to = 6 }");
  for (const std::string shard : {"1", "2"}) tune({"--shard", shard + "/2", "--json", shard + ".json"});
  const Ran merged = project.run({"report", "1.json", "2.json"});
  ASSERT_EQ(merged.code, 0) << merged.shown();
  ASSERT_EQ(merged.json["tuning"].size(), 1);
  const nlohmann::json& tuning = merged.json["tuning"][0];
  EXPECT_EQ(tuning["best"]["V"], 4);
  EXPECT_EQ(tuning["evaluated"], 6);
  EXPECT_EQ(tuning["space"], 6);
  EXPECT_EQ(merged.json["cases"].size(), 6);
}

TEST_F(Tune, ReplaysACacheOfKernelTunerAsItIsReallySaved) {
  const std::string open_ended = R"({"kernel_name": "k", "tune_params_keys": ["a", "b"],
    "tune_params": {"a": [1, 2], "b": ["x", "y"]}, "cache": {
    "1,x": {"a": 1, "b": "x", "time": 3.0}, "1,y": {"a": 1, "b": "y", "time": "CompilationFailedConfig"},
    "2,x": {"a": 2, "b": "x", "time": 1e20}, "2,y": {"a": 2, "b": "y", "time": 0.25},)";
  ASSERT_TRUE(run_program({{"gzip", project.write("zipped.json", open_ended)}}).succeeded());
  project.write("plain.json", open_ended.substr(0, open_ended.size() - 1) + "}}");
  for (const char* file : {"zipped.json.gz", "plain.json"}) {
    const Ran ran = project.run({"tune", "--replay", file});
    const nlohmann::json& tuning = ran.json["tuning"].at(0);
    EXPECT_EQ(ran.code, 0) << ran.shown();
    EXPECT_EQ(tuning["best"], nlohmann::json({{"a", 2}, {"b", "y"}}));
    EXPECT_EQ(tuning["time_us"], 250);
    EXPECT_EQ(outcomes(tuning, "failed"), 2);
  }
  project.write("other.json", "{\"cache\": 1}");
  EXPECT_THAT(project.run({"tune", "--replay", "other.json"}).err, HasSubstr("other.json: this is no cache"));
}

}  // namespace
}  // namespace kgauge
