// A project in a real git repository.
#pragma once

#include "base/process.h"
#include "support/cpu_project.h"

namespace kgauge {

class GitProject : public CpuProject {
 protected:
  void SetUp() override { git({"init", "-q", "-b", "main"}); }

  std::string git(const Strings& arguments, const Path& folder = "") {
    Strings words{"git", "-c", "user.name=kgauge", "-c", "user.email=", "-c", "protocol.file.allow=always"};
    append(words, arguments);
    const Finished finished =
        run_program({words, project.path() / folder, {"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}});
    EXPECT_TRUE(finished.succeeded()) << finished.output;
    return finished.output;
  }
  void commit(const Path& folder = "") {
    git({"add", "-A"}, folder);
    git({"commit", "-q", "-m", "work"}, folder);
  }
  Ran gate(const Strings& more = {}, const Strings& variables = {}) {
    Strings words{"gate", "--base", "main"};
    append(words, more);
    return project.run(words, variables);
  }
  // A program that claims this time, so that no test depends on a clock.
  void write_bench(const std::string& ms, const Path& folder = "") {
    project.write(folder / "bench.sh", "echo 'a: " + ms + " ms PASS'\n");
  }
  Ran gate_bench(const Strings& more = {}, const Strings& variables = {}) {
    Strings words{"--run", "sh bench.sh"};
    append(words, more);
    return gate(words, variables);
  }
};

inline std::string verdict_of(const Ran& ran, const std::string& part = "") {
  const nlohmann::json& verdict = ran.at(part)["verdict"];
  return verdict.is_null() ? "" : verdict.get<std::string>();
}

}  // namespace kgauge
