// The base in checkouts that do not simply hold a commit's files.
#include <gmock/gmock.h>

#include "gate/git_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class Checkouts : public GitProject {
 protected:
  void slow_down(const Path& folder = "") {
    const Path file = project.path() / folder / "k.cpp";
    write_file(file, replace_all(read_file(file), "for (int i",
                                 "for (volatile int s = 0; s < 200000; s = s + 1) {} for (int i"));
  }
  // As x.npy.
  void use_data_file() {
    write(kTwiceSpec, kTwiceBody);
    run({"check", "--dump", "d"});
    std::filesystem::rename(std::filesystem::directory_iterator(project.path() / "d")->path() / "x.npy",
                            project.path() / "x.npy");
    std::filesystem::remove_all(project.path() / "d");
    write(replace_all(kTwiceSpec, "x = \"f32[n]\"", "x = { type = 'f32[n]', fill = 'x.npy' }"), kTwiceBody);
  }
};

TEST_F(Checkouts, RecordBothCommits) {
  write_bench("1");
  commit();
  git({"checkout", "-qb", "work"});
  write_bench("1.0");
  commit();
  const nlohmann::json commits = gate_bench().json["commits"];
  EXPECT_EQ(commits["base"], trim(git({"rev-parse", "main"})));
  EXPECT_EQ(commits["head"], trim(git({"rev-parse", "work"})));
  EXPECT_EQ(commits["head_modified"], false);
  write_bench("1.00");
  EXPECT_EQ(gate_bench().json["commits"]["head_modified"], true);
}

TEST_F(Checkouts, GiveTheBaseTheIgnoredFilesThatItNeedsAndNameThem) {
  project.write(".gitignore", "gen/\n*.npy\n");
  use_data_file();
  project.write("spec.toml", read_file(project.path() / "spec.toml") + "prelude = '#include \"gen/config.h\"'");
  project.write("gen/config.h", "#include \"../steps.h\"");
  project.write("gen/unused.h", "");
  project.write("steps.h", "#define STEPS 0");
  project.write("k.cpp", replace_all(read_file(project.path() / "k.cpp"), "for (",
                                     "for (volatile int s = 0; s < STEPS; s = s + 1) {} for ("));
  commit();
  project.write("steps.h", "#define STEPS 200000");
  const Ran ran = gate();
  EXPECT_EQ(verdict_of(ran), "REGRESSION") << ran.shown();
  EXPECT_THAT(ran.err, HasSubstr("git ignores gen/config.h, x.npy, so the base was given"));
}

TEST_F(Checkouts, LetNoProgramWriteToAnIgnoredFile) {
  project.write(".gitignore", "log\n");
  project.write("bench.sh", "echo written > log; echo 'a: 1 ms'");
  write(kTwiceSpec, kTwiceBody);
  commit();
  project.write("log", "mine");
  EXPECT_EQ(gate_bench({"spec.toml"}).code, 0);
  EXPECT_EQ(read_file(project.path() / "log"), "mine");
}

TEST_F(Checkouts, WarnOfAHeaderThatBothSidesTakeFromTheWorkingTree) {
  write(kTwiceSpec, kTwiceBody, fmt::format("prelude = '#include \"{}\"'", project.write("a.h", "").string()));
  commit();
  EXPECT_THAT(gate().err, HasSubstr("the base reads a.h from the working tree"));
}

TEST_F(Checkouts, FollowASubmoduleThatMoved) {
  const TempFolder library;
  write(kTwiceSpec, kTwiceBody);
  std::filesystem::copy(project.path() / "k.cpp", library.path());
  git({"init", "-q"}, library.path());
  commit(library.path());
  git({"submodule", "add", "-q", library.path(), "ext"});
  const std::string spec = read_file(project.path() / "spec.toml");
  project.write("spec.toml", replace_all(spec, "k.cpp", "ext/k.cpp"));
  commit();
  git({"mv", "ext", "third"});
  project.write("spec.toml", replace_all(spec, "k.cpp", "third/k.cpp"));
  slow_down("third");
  EXPECT_EQ(verdict_of(gate()), "REGRESSION");
  git({"rm", "-qf", "third"});
  project.write("spec.toml", spec);
  slow_down();
  EXPECT_EQ(verdict_of(gate()), "REGRESSION") << "or that was removed";
}

TEST_F(Checkouts, FetchOnlyWhatASparseBloblessCloneNeeds) {
  write(kTwiceSpec, kTwiceBody);
  for (const char* folder : {"near", "far"}) {
    for (const char* file : {"k.cpp", "spec.toml"})
      project.write(Path(folder) / file, read_file(project.path() / file) + (file[0] == 'k' ? "//" : "#") + folder);
  }
  git({"add", "near", "far"});
  git({"commit", "-qm", "base"});
  git({"checkout", "-qb", "work"});
  slow_down("near");
  project.write("near/spec.toml", read_file(project.path() / "spec.toml"));
  git({"commit", "-qam", "head"});
  git({"config", "uploadpack.allowFilter", "true"});
  const Project clone;
  git({"clone", "-q", "--filter=blob:none", "--sparse", "file://" + project.path().string(), clone.path()});
  git({"sparse-checkout", "set", "near"}, clone.path());

  const Path trace = project.path() / "trace";
  const Ran ran = clone.run({"gate", "--base", "main"}, {"GIT_TRACE=" + trace.string(), "GIT_NO_LAZY_FETCH=0"});
  EXPECT_EQ(verdict_of(ran), "REGRESSION") << ran.shown();
  const Strings lines = split(read_file(trace), '\n');
  EXPECT_EQ(std::count_if(lines.begin(), lines.end(), [](auto& line) { return has_text(line, "built-in: git fetch"); }),
            1);
  EXPECT_THAT(git({"rev-list", "--objects", "--missing=print", "origin/main"}, clone.path()),
              HasSubstr("?" + git({"rev-parse", "main:far/k.cpp"})));
}

TEST_F(Checkouts, SmudgeOnlyTheLfsFilesThatASpecReads) {
  // A filter that stands in for git-lfs. It keeps content under the file's name, and logs what is asked of it.
  const TempFolder store;
  const std::string kept = shell_quote(store.path().string());
  git({"config", "filter.lfs.clean",
       fmt::format("cat > {}/%f; echo version https://git-lfs.github.com/spec/v1", kept)});
  git({"config", "filter.lfs.smudge", fmt::format("cat > /dev/null; echo %f >> {0}/asked; cat {0}/%f", kept)});
  project.write(".gitattributes", "*.npy filter=lfs\n");
  use_data_file();
  project.write("model.npy", "large");
  commit();
  slow_down();
  const Ran ran = gate({}, {"GIT_CONFIG_NOSYSTEM=1"});
  EXPECT_EQ(verdict_of(ran), "REGRESSION") << ran.shown();
  EXPECT_EQ(read_file(store.path() / "asked"), "x.npy\n");
}

TEST_F(Checkouts, FindAManifestThatWasRenamed) {
  write(kTwiceSpec, kTwiceBody);
  project.write("other.toml", read_file(project.path() / "spec.toml"));
  project.write("kernels.tsv", "spec.toml 1 0 fast -\nother.toml 1 0 fast -\n");
  commit();
  git({"mv", "kernels.tsv", "gate.tsv"});
  project.write("gate.tsv", "spec.toml 1 0 fast -\n");
  EXPECT_EQ(verdict_of(gate({"--manifest", "gate.tsv"}), "other"), "MISSING");
}

}  // namespace
}  // namespace kgauge
