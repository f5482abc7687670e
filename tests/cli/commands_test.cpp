// The command line's contract: streams, exit codes and messages.
#include "report/columns.h"
#include "support/cpu_project.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Commands : public CpuProject {
 protected:
  void SetUp() override { write(kTwiceSpec, kTwiceBody); }
};

TEST_F(Commands, RunTheExample) {
  const Ran ran = project.run({"run", repository("examples/rmsnorm"), "--axis", "rows=16", "--samples", "6"});
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.status("rmsnorm/loop/rows=16,d=1024,T=bf16"), "ok");
  EXPECT_EQ(ran.status("rmsnorm/block/rows=16,d=1024,T=bf16,BLOCK=128"), absence_of("cuda").empty() ? "ok" : "skipped");
  EXPECT_TRUE(ran.at("loop/rows=16,d=1000,T=f16")["time_us"].is_null());
  for (const std::string& line : split(ran.out, '\n')) EXPECT_LE(text_width(line), 120) << line;
}

TEST_F(Commands, WriteOnlyJsonToStandardOutputWhenAsked) {
  const Ran ran = run({"run", "--samples", "6", "--json", "-"});
  const nlohmann::json json = nlohmann::json::parse(ran.out);
  EXPECT_EQ(json["schema"], 1);
  EXPECT_EQ(json["cases"][0]["samples_us"].size(), 6);
  EXPECT_EQ(json["cases"][0]["flops"], 1000);
  EXPECT_EQ(json["cases"][0]["bytes"], 8000);
  EXPECT_THAT(ran.err, HasSubstr("median"));
}

TEST_F(Commands, WriteOverNothingOfTheUsers) {
  project.write("saved.json", "{}");
  for (const Strings& words : std::vector<Strings>{{"check", "--html", "spec.toml"},
                                                   {"check", "--json", "k.cpp"},
                                                   {"check", "--html", "a", "--csv", "./a"},
                                                   {"check", "--csv", "-", "--json", "-"},
                                                   {"report", "--html", "saved.json", "other.json"},
                                                   {"report", "saved.json", "--json", "./saved.json"}}) {
    const Ran ran = project.run_plain(words);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, HasSubstr("a file of its own")) << join(words, " ");
  }
  EXPECT_EQ(read_file(project.path() / "saved.json"), "{}");
}

TEST_F(Commands, KeepStandardErrorEmptyWhenAllIsWell) { EXPECT_EQ(run().err, ""); }

TEST_F(Commands, TimeACaseWithNoReferenceAndVerifyNothing) {
  const std::string spec = kTwiceSpec;
  write(spec.substr(0, spec.find("[reference]")), kTwiceBody);
  const Ran timed = run({"run", "--samples", "6"});
  EXPECT_EQ(timed.code, 0);
  EXPECT_EQ(timed.status(), "unverified");
  EXPECT_GT(timed.at()["time_us"]["median"], 0);
  EXPECT_EQ(run().code, 3);
}

TEST_F(Commands, ExitWith3WhenNothingRan) {
  EXPECT_EQ(run({"run", "--filter", "nothing"}).code, 3);
  EXPECT_EQ(run({"run", "--device", "opencl"}).code, 3);
  write(kTwiceSpec, kTwiceBody, "where = 'n < 5'");
  EXPECT_EQ(run({"run"}).code, 3);
}

TEST_F(Commands, ListCasesWithoutBuildingThem) {
  write(kTwiceSpec, "this does not compile");
  const Ran ran = run({"list", "--axis", "n=1,2"});
  EXPECT_EQ(ran.code, 0);
  EXPECT_EQ(ran.out, "spec/twice/n=1  cpu\nspec/twice/n=2  cpu\n");
}

TEST_F(Commands, SayWhyABackendHasNoDevice) {
  const Ran ran = project.run({"devices"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(ran.code, 0);
  EXPECT_THAT(ran.out, AllOf(HasSubstr("cpu"), HasSubstr("cuda      not available")));
  EXPECT_THAT(ran.json["absent"]["cuda"].get<std::string>(), HasSubstr("; "));
}

TEST_F(Commands, RefuseBadUsageWithItsCause) {
  const std::vector<std::pair<Strings, std::string>> mistakes{
      {{"rnu"}, "did you mean 'run'"},
      {{"run", "spek.toml"}, "did you mean 'spec.toml'"},
      {{"run", "k.cpp"}, "write a .toml spec"},
      {{"run", "spec.toml", "--device", "cude"}, "did you mean 'cuda'"},
      {{"run", "spec.toml", "--axis", "m=3"}, "no spec here has an axis or a param 'm'"},
      {{"run", "spec.toml", "--baseline", "twise"}, "did you mean 'twice'"},
      {{"run", "spec.toml", "--samples", "0"}, "give a number from 1"},
      {{"run", "spec.toml", "--timeout", "nan"}, "give a number"},
      {{"run", "spec.toml", "--cache", "hot"}, "cold"},
      {{"run", "spec.toml", "--json", "k.cpp/out.json"}, "k.cpp"},
      {{"worker", "cpu", "--json", "-"}, "--json"}};
  for (const auto& [words, cause] : mistakes) {
    const Ran ran = project.run(words);
    EXPECT_EQ(ran.code, 2) << join(words, " ");
    EXPECT_EQ(ran.out, "");
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

TEST_F(Commands, StartAMessageAboutInputWithItsPlace) {
  write(kTwiceSpec, kTwiceBody, "flgas = []");
  const Ran ran = run();
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, AllOf(StartsWith("spec.toml:14: "), HasSubstr("did you mean 'flags'")));
  EXPECT_EQ(std::count(ran.err.begin(), ran.err.end(), '\n'), 1);
}

TEST_F(Commands, WorkInAFolderWithAnAwkwardName) {
  const std::string name = "mes noyaux é $(touch x) 'q' \"d\"";
  project.write(name + "/h.h", "#define TWO 2");
  project.write(name + "/k.cpp",
                "#include \"h.h\"\nvoid twice(float* x, float* y, int n) { while (n--) y[n] = TWO * x[n]; }");
  project.write(name + "/s.toml", read_file(project.path() / "spec.toml"));
  EXPECT_EQ(project.run({"check", name}).status(), "ok");
}

}  // namespace
}  // namespace kgauge
