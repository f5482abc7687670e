// A run that is stopped halfway, and goes on.
#include "base/process.h"
#include "support/cpu_project.h"
#include "support/running.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

// The kernel leaves a file for each size that it is called with, and waits at the third for as long as `hold` is there.
class Resume : public CpuProject {
 protected:
  void SetUp() override {
    project.write("note.h", "#include <unistd.h>\n#include <fstream>\n#include <string>\n");
    write(replace_all(kTwiceSpec, "1000", "[1, 2, 3, 4]"),
          std::string("static std::ofstream mark(\"ran-\" + std::to_string(n));\n"
                      "while (n == 3 && access(\"hold\", F_OK) == 0) usleep(1000);\n") +
              kTwiceBody,
          "prelude = '#include \"note.h\"'");
  }
  static Strings command(const Strings& more) {
    Strings words{"run", "spec.toml", "--samples", "3", "--cache", "warm", "--no-roofline"};
    append(words, more);
    return words;
  }
  void stop_halfway(int signal, const Strings& more) {
    const Path hold = project.write("hold", "");
    const Running running(project.path(), command(more));
    ASSERT_TRUE(eventually([&] { return is_file(project.path() / "ran-3"); }));
    (void)running.end_with(signal);
    ASSERT_TRUE(eventually([&] { return running.processes() == 0; }));
    std::filesystem::remove(hold);
    EXPECT_EQ(sizes_run(), "123");
  }
  // Since the last call.
  std::string sizes_run() {
    std::string sizes;
    for (const std::string n : {"1", "2", "3", "4", "5"})
      sizes += std::filesystem::remove(project.path() / ("ran-" + n)) ? n : "";
    return sizes;
  }
  Ran resume(const Strings& more = {}, const Strings& variables = {}) {
    Strings words = command({"--resume", "--json", "out.json"});
    append(words, more);
    Ran ran = project.run(words, variables);
    ran.json = nlohmann::json::parse(read_file(project.path() / "out.json"));
    return ran;
  }
};

TEST_F(Resume, LosesAndRepeatsNothingAfterAKill) {
  stop_halfway(SIGKILL, {"--json", "out.json"});
  const Path journal = project.path() / "out.json.journal";
  const std::string lines = read_file(journal);
  write_file(journal, lines + lines.substr(0, 50));  // as if it had been killed in a write
  const Ran ran = resume();
  EXPECT_EQ(ran.code, 0) << ran.shown();
  EXPECT_EQ(sizes_run(), "34");
  EXPECT_EQ(ran.count("ok"), 4);
  const auto kept = nlohmann::json::parse(split(lines, '\n')[0]);
  for (const auto& [key, value] : kept.items()) EXPECT_EQ(ran.at("n=1")[key], value) << key;
  EXPECT_THAT(ran.err, HasSubstr("2 of 4 cases"));
  EXPECT_FALSE(is_file(journal));

  EXPECT_EQ(resume().json["cases"], ran.json["cases"]);
  EXPECT_EQ(sizes_run(), "");
}

TEST_F(Resume, GoesOnAfterCtrlC) {
  stop_halfway(SIGINT, {"--json", "out.json"});
  const Ran ran = resume();
  EXPECT_EQ(sizes_run(), "34");
  EXPECT_EQ(ran.json["not_run"], 0);
}

TEST_F(Resume, NeedsNoJsonFile) {
  stop_halfway(SIGTERM, {});
  EXPECT_THAT(project.run_plain(command({"--resume"})).out, HasSubstr("4 cases: 4 ok"));
  EXPECT_EQ(sizes_run(), "34");
}

TEST_F(Resume, RunsAgainWhatHasChanged) {
  resume();
  EXPECT_EQ(sizes_run(), "1234");
  resume({"--axis", "n=1,2,3,4,5"});
  EXPECT_EQ(sizes_run(), "5");
  resume({"--seed", "1"});
  EXPECT_EQ(sizes_run(), "1234");
  project.write("note.h", read_file(project.path() / "note.h") + "// edited\n");
  EXPECT_THAT(resume({"--seed", "1"}).err, HasSubstr("4 earlier results left out"));
  EXPECT_EQ(sizes_run(), "1234");
}

TEST_F(Resume, RunsAgainUnderAnotherCompilerRuntimeOrTask) {
  const Path wrapper = project.write("wrapper", "#!/bin/sh\nexec c++ \"$@\"\n");
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  const auto sizes_run_with = [&](const Strings& flags, const Strings& variables) {
    resume({"--axis", "n=1"});
    sizes_run();
    Strings words{"--axis", "n=1"};
    append(words, flags);
    resume(words, variables);
    return sizes_run();
  };
  EXPECT_EQ(sizes_run_with({}, {"SLURM_JOB_ID=2"}), "");
  EXPECT_EQ(sizes_run_with({}, {"CXX=" + wrapper.string()}), "1");
  EXPECT_EQ(sizes_run_with({}, {"OMP_NUM_THREADS=1"}), "1");
  EXPECT_EQ(sizes_run_with({"--dump", "tensors"}, {}), "1");
}

TEST_F(Resume, RunsAgainWhenALibrarysOwnLibraryChanges) {
  const auto build = [&](const std::string& name, const std::string& source, const Strings& more) {
    Strings words{"c++", "-shared", "-fPIC", project.write(name + ".cpp", source), "-o", "lib" + name + ".so"};
    append(words, more);
    ASSERT_TRUE(run_program({words, project.path()}).succeeded());
  };
  build("inner", "float inner() { return 2; }", {});
  build("outer", "float inner(); float outer() { return inner(); }",
        {"-L.", "-linner", "-Wl,-rpath," + project.path().string()});
  write(kTwiceSpec, "while (n--) y[n] = outer() * x[n];", "prelude = 'float outer();'\nlink = ['./libouter.so']");
  EXPECT_EQ(resume().status(), "ok");
  build("inner", "float inner() { return 3; }", {});
  EXPECT_EQ(resume().status(), "wrong");
}

TEST_F(Resume, KeepsAFailureButNotAWorkerThatWasKilled) {
  write(replace_all(kTwiceSpec, "1000", "[1, 2]"),
        "std::ofstream(\"ran-\" + std::to_string(n)); if (n == 2) raise(SIGTERM);",
        "prelude = '''\n#include <csignal>\n#include \"note.h\"'''");
  resume();
  EXPECT_EQ(sizes_run(), "12");
  const Ran ran = resume();
  EXPECT_EQ(sizes_run(), "2");
  EXPECT_EQ(ran.status("n=1"), "wrong");
  EXPECT_EQ(ran.at("n=1")["wrong_map"]["cells"][0], "U");
}

}  // namespace
}  // namespace kgauge
