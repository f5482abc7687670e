// Benchmark programs that link the library.
#include "gate/git_project.h"
#include "run/hosts.h"
#include "run/protocol.h"

namespace kgauge {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Path sample_program() { return own_executable().parent_path() / "sample_program"; }

class LinkedProgram : public GitProject {
 protected:
  Ran run(const std::string& command, const Strings& more) {
    Strings words{command, sample_program(), "--device", "cpu"};
    append(words, more);
    return project.run(words);
  }
};

TEST_F(LinkedProgram, IsDrivenAsAWorkerBesideSpecs) {
  const Ran ran = run("run", {"relu", "--filter", "sound", "--filter", "op", "--filter", "relu/*T=f32", "--axis",
                              "n=64", "--samples", "6"});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.at("sound/plain/n=64")["flops"], 64);
  EXPECT_EQ(ran.at("sound/plain/n=64")["samples_us"].size(), 6);
  EXPECT_GT(ran.at("sound/plain/n=64")["roofline"]["bound_us"], 0);
  EXPECT_TRUE(ran.at("sound/plain/n=1")["check_shape"]);
  EXPECT_EQ(ran.status("sound/swept/n=64,A=0.5,B=4"), "ok");
  EXPECT_EQ(ran.status("op/loop/n=64"), "ok");
  EXPECT_EQ(ran.json["cases"][0]["benchmark"], "relu");
  EXPECT_EQ(ran.json["machine"]["devices"].size(), 1);
}

TEST_F(LinkedProgram, HasItsLambdasTunedAndTimedInTurn) {
  const Ran ran = run("tune", {"--filter", "sound/swept", "--axis", "n=64", "--cache", "warm", "--no-roofline"});
  ASSERT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(ran.json["tuning"].at(0)["finalists"].size(), 2);
  EXPECT_THAT(ran.out, testing::Not(HasSubstr("one after another")));
}

TEST_F(LinkedProgram, LosesOnlyTheCaseThatFails) {
  const Ran ran = run("check", {"--filter", "unsound", "--axis", "n=100"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.status("crash"), "crashed");
  EXPECT_THAT(ran.reason("tail"), HasSubstr("last 3"));
  EXPECT_THAT(ran.reason("tail"), HasSubstr("sample_program check --device cpu --filter"));
  EXPECT_THAT(ran.reason("misspelt"), ContainsRegex("sample.cpp:[0-9]+: the lambda asks for the tensor 'z'"));
  EXPECT_THAT(ran.reason("mistyped"), HasSubstr("reads 'x' as f64, and it is f32"));
  EXPECT_EQ(ran.status("last"), "ok");
}

TEST_F(LinkedProgram, TakesALambdaAsItsReference) {
  const Ran ran = run("check", {"--filter", "by lambda", "--axis", "n=100"});
  EXPECT_EQ(ran.status("right"), "ok");
  EXPECT_EQ(ran.status("off"), "wrong");
}

TEST_F(LinkedProgram, TakesTheFlagsItself) {
  const Finished ran = run_program({{sample_program(), "--filter", "sound/plain", "--samples", "6", "--no-roofline"}});
  EXPECT_TRUE(ran.succeeded()) << ran.output;
  EXPECT_THAT(ran.output, HasSubstr("3 cases: 3 ok"));
  EXPECT_THAT(run_program({{sample_program(), "list"}}).output, HasSubstr("sound/gpu/n=100"));
}

TEST_F(LinkedProgram, ReportsAMistakeAtItsLine) {
  for (const auto& [mistake, words] : {std::pair{"formula", "'q'"},
                                       {"order", "move it after"},
                                       {"backend", "cannot launch on opencl"},
                                       {"empty", "has no kernel"}}) {
    project.write("mistake", mistake);
    const Ran ran = run("list", {});
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, testing::AllOf(ContainsRegex("sample.cpp:[0-9]+: "), HasSubstr(words)));
  }
}

TEST_F(LinkedProgram, IsToldFromOtherPrograms) {
  EXPECT_EQ(program_version(sample_program()), kHandshake);
  EXPECT_EQ(program_version(kgauge_binary()), std::nullopt);
  EXPECT_THAT(project.run({"run", *find_program("true")}).err, HasSubstr("does not link kgauge's library"));
}

TEST_F(LinkedProgram, IsBuiltAndRunOnEachSideOfAGate) {
  project.write(".gitignore", "bench\n");
  commit();
  const Strings words{"bench",    "--build",     "cp " + shell_quote(sample_program().string()) + " bench",
                      "--filter", "sound/plain", "--axis",
                      "n=50",     "--trials",    "2"};
  const Ran same = gate(words);
  EXPECT_EQ(same.code, 0) << same.shown();
  EXPECT_EQ(same.at("n=50")["trials"], 2);
  project.write("mistake", "factor");
  const Ran broken = gate(words);
  EXPECT_EQ(broken.code, 1);
  EXPECT_EQ(verdict_of(broken, "n=50"), "CORRECTNESS");
}

}  // namespace
}  // namespace kgauge
