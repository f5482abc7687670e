// Which two trees the gate compares, and what it leaves behind.
#include <map>

#include "gate/git_project.h"
#include "support/running.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class Trees : public GitProject {
 protected:
  std::map<Path, std::string> snapshot() {
    std::map<Path, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(project.path()))
      files[entry] = try_read_file(entry).value_or("");
    return files;
  }
};

TEST_F(Trees, TheBaseIsTheMergeBaseAndHeadIsWhatIsOnDisk) {
  write_bench("1");
  commit();
  git({"branch", "feature"});
  write_bench("100");
  commit();
  git({"checkout", "-q", "feature"});
  write_bench("2");
  commit();
  project.write("bench.sh", ". ./untracked.sh");
  project.write("untracked.sh", "echo 'a: 3 ms'");
  EXPECT_NEAR(gate_bench().at()["delta"], 2, 1e-9);
  EXPECT_NEAR(project.run({"gate", "--run", "sh bench.sh"}).at()["delta"], 2, 1e-9) << "with no --base";
}

TEST_F(Trees, NothingOfTheUsersIsTouchedEvenByAFailingBuild) {
  write_bench("1");
  project.write("staged", "1");
  commit();
  project.write("staged", "2");
  git({"add", "staged"});
  const auto before = snapshot();
  const TempFolder temporary;
  for (const char* build : {"echo x > staged; touch product", "rm bench.sh; false"}) {
    EXPECT_LE(gate_bench({"--build", build}, {"TMPDIR=" + temporary.path().string()}).code, 1);
    EXPECT_EQ(snapshot(), before);
    EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
  }
}

TEST_F(Trees, CtrlCLeavesNoFileAndNoProcess) {
  const TempFolder signals;
  project.write("bench.sh", fmt::format("sleep 600 & touch {}/started; wait", signals.path().string()));
  commit();
  const auto before = snapshot();
  const Running running(project.path(), {"gate", "--base", "main", "--run", "sh bench.sh"});
  ASSERT_TRUE(eventually([&] { return is_file(signals.path() / "started"); }));
  EXPECT_EQ(describe_exit(running.end_with(SIGINT)), "exited with code 130");
  EXPECT_TRUE(eventually([&] { return running.processes() == 0; }));
  EXPECT_TRUE(std::filesystem::is_empty(running.temporary()));
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Trees, AShallowCloneIsToldHowToDeepen) {
  write_bench("1");
  commit();
  git({"checkout", "-q", "-b", "feature"});
  write_bench("2");
  commit();
  const Project clone;
  git({"clone", "-q", "--depth", "1", "file://" + project.path().string(), clone.path()});
  const Strings words{"gate", "--base", "main", "--run", "sh bench.sh"};
  const Ran ran = clone.run(words);
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, testing::AllOf(HasSubstr("shallow"), HasSubstr("fetch-depth: 0")));
  // The command that it gives is enough, and the remote's branch is found.
  ASSERT_TRUE(run_program({{"sh", "-c", split(ran.err, '`').at(1)}, clone.path()}).succeeded());
  EXPECT_EQ(verdict_of(clone.run(words)), "REGRESSION");
}

TEST_F(Trees, SubmodulesAreAtEachSidesCommit) {
  const TempFolder library;
  git({"init", "-q"}, library.path());
  write_bench("1", library.path());
  commit(library.path());
  git({"submodule", "-q", "add", library.path(), "third party"});
  project.write("bench.sh", "sh 'third party/bench.sh'");
  commit();
  write_bench("2", "third party");
  commit("third party");
  EXPECT_NEAR(gate_bench().at()["delta"], 1, 1e-9);
}

TEST_F(Trees, CommandsRunInTheSameSubfolderOfALinkedWorkTree) {
  write_bench("1", "café dir");
  commit();
  const TempFolder other;
  git({"worktree", "add", "-q", other.path() / "tree"});
  write_bench("2", other.path() / "tree/café dir");
  const Finished finished = run_program(
      {{kgauge_binary(), "gate", "--base", "main", "--run", "sh bench.sh"}, other.path() / "tree/café dir"});
  EXPECT_THAT(finished.output, HasSubstr("+100.00%"));
}

TEST_F(Trees, AHooksIndexIsLeftAlone) {
  write_bench("1");
  commit();
  write_bench("2");
  git({"add", "bench.sh"});
  const auto before = snapshot();
  EXPECT_EQ(verdict_of(gate_bench({}, {"GIT_DIR=.git", "GIT_INDEX_FILE=.git/index"})), "REGRESSION");
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Trees, MistakesAreNamed) {
  EXPECT_THAT(gate_bench().err, HasSubstr("no commit yet"));
  write_bench("1");
  commit();
  EXPECT_THAT(project.run({"gate", "--base", "mian"}).err, HasSubstr("did you mean 'main'?"));
  EXPECT_THAT(project.run({"gate", "--base=--output=x"}).err, HasSubstr("no branch or commit"));
  EXPECT_THAT(gate({"/usr"}).err, HasSubstr("outside the repository"));
  EXPECT_THAT(gate({"typo.toml"}).err, HasSubstr("no such file"));
  EXPECT_THAT(Project().run({"gate"}).err, HasSubstr("in a git repository"));
  for (const char* threshold : {"2", "-1%", "fast", "nan"})
    EXPECT_EQ(gate_bench({"--threshold", threshold}).code, 2) << threshold;
}

}  // namespace
}  // namespace kgauge
