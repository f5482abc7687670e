// What release 0.1.0 saved still opens, and its examples still run. The files here are as that release left them.
#include <gmock/gmock.h>

#include "gate/git_project.h"

namespace kgauge {
namespace {

Path released(const std::string& name) { return repository("tests/compatibility/" + name); }

void expect_kept(const nlohmann::json& before, const nlohmann::json& after, const std::string& path) {
  if (!before.is_structured() || before.empty()) {
    const bool close = before.is_number() && after.is_number() &&
                       std::abs(before.get<double>() - after.get<double>()) <= 1e-12 * std::abs(before.get<double>());
    EXPECT_TRUE(before == after || close) << path << ": " << before << " became " << after;
    return;
  }
  for (const auto& [key, value] : before.items())
    expect_kept(value, before.is_array() ? after.at(std::stoi(key)) : after.at(key), path + "/" + key);
}

TEST(Released, ResultsOpenWhole) {
  const Project project;
  for (const std::string name : {"run", "failures", "gate"}) {
    const Path file = released("saved/" + name + ".json");
    const Ran ran = project.run({"report", file, "--html", "page.html", "--csv", "table.csv"});
    EXPECT_EQ(ran.code, name == "run" ? 0 : 1) << ran.shown();
    expect_kept(nlohmann::json::parse(read_file(file)), ran.json, name);
  }
  EXPECT_EQ(project.run({"report", released("saved/shard1.json"), released("saved/shard2.json")}).count("ok"), 4);
}

TEST(Released, KeysAreAllStillWritten) {
  const Project project;
  for (const auto& [command, file] : {std::pair{"run", "run"}, {"list", "list"}}) {
    const nlohmann::json now = project.run({command, released("examples/twice.toml")}).json.flatten();
    const nlohmann::json before = nlohmann::json::parse(read_file(released(fmt::format("saved/{}.json", file))));
    const nlohmann::json keys = before.flatten();
    for (const auto& [key, value] : keys.items()) {
      // These depend on the machine and on the moment.
      const bool varies = has_text(key, "/ceilings/0/gflops") || has_text(key, "/caches") || has_text(key, "/notes") ||
                          has_text(key, "/throttling");
      EXPECT_TRUE(varies || now.contains(key)) << key;
    }
  }
}

TEST(Released, ResultsAreComparedWithNewOnesAndResumedFrom) {
  const Project project;
  std::filesystem::copy(released("saved/run.json"), project.path() / "new.json");
  const Ran resumed =
      project.run_plain({"run", released("examples/twice.toml"), "--no-roofline", "--json", "new.json", "--resume"});
  EXPECT_THAT(resumed.err, testing::HasSubstr("0 of 4 cases done already")) << "another build of kgauge ran them";
  const Ran ran = project.run({"compare", released("saved/run.json"), "new.json", "--force"});
  EXPECT_TRUE(ran.at()["delta"].is_number()) << ran.shown();
  EXPECT_EQ(verdict_of(project.run({"compare", released("saved/run.json"), released("saved/failures.json")}), "n=64"),
            "CORRECTNESS");
}

TEST(Released, SpecsAndProgramsRun) {
  const Project project;
  const Ran spec = project.run({"check", released("examples/rmsnorm"), "--axis", "rows=8"});
  EXPECT_EQ(spec.code, 0) << spec.shown();
  const Path folder = own_executable().parent_path();
  EXPECT_GT(project.run({"run", folder / "released_saxpy", "--samples", "6", "--no-roofline"}).count("ok"), 0);
  if (!absence_of("opencl").empty()) return;
  EXPECT_THAT(run_program({{folder / "released_experiment"}, released("examples/library")}).output,
              testing::HasSubstr("y[0] = 10 in"));
}

TEST(Released, AProgramThatHoldsThatReleaseIsToldToBeRebuilt) {
  const Project project;
  const Path program =
      project.write("old", join({"#!/bin/sh\n# this is a benchmark program", "of kgauge 0.1.0"}, " ") + '\0');
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  EXPECT_THAT(project.run({"run", "./old"}).err, testing::HasSubstr("rebuild it, or run it by itself"));
}

}  // namespace
}  // namespace kgauge
