// The gate on benchmark programs that claim their times.
#include "gate/git_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class Programs : public GitProject {
 protected:
  // In a script, $n counts that side's runs from 1.
  Ran gate_scripts(const std::string& base, const std::string& head, const Strings& more = {}) {
    const std::string counting = "echo >> runs; n=$(wc -l < runs)\n";
    project.write("bench.sh", counting + base + "\n# " + std::to_string(++commits_));
    commit();
    project.write("bench.sh", counting + head);
    return gate_bench(more);
  }
  std::string head_verdict(const std::string& head, const Strings& more = {}) {
    return verdict_of(gate_scripts(kSteady, head, more));
  }

  static constexpr const char* kSteady = "echo 'a: 1.0000 ms rel_l2=1e-3 PASS'";

 private:
  int commits_ = 0;
};

TEST_F(Programs, AreBuiltOnEachSideAndJudgedAgainstTheThreshold) {
  project.write("source", "echo 'a: 1.0000 ms'");
  commit();
  project.write("source", "echo 'a: 1.0300 ms'");
  const Ran ran = gate_bench({"--build", "cp source bench.sh"});
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(verdict_of(ran), "REGRESSION");
  EXPECT_EQ(ran.at()["trials"], 5);
  EXPECT_EQ(ran.json["pairing"], "alternating-processes");
  for (const char* threshold : {"5%", "0.05"})
    EXPECT_EQ(verdict_of(gate_bench({"--build", "cp source bench.sh", "--threshold", threshold})), "NEUTRAL");
}

TEST_F(Programs, OneOutlierDoesNotHideARegression) {
  EXPECT_EQ(verdict_of(gate_scripts("[ $n = 2 ] && echo 'a: 9 ms' || echo 'a: 1 ms'", "echo 'a: 1.1 ms'")),
            "REGRESSION");
}

TEST_F(Programs, SlowerAndLessAccurateBlocks) {
  EXPECT_EQ(head_verdict("echo 'a: 1.1000 ms rel_l2=9e-3 PASS'"), "REGRESSION");
  EXPECT_EQ(head_verdict("echo 'a: 1.0000 ms rel_l2=9e-3 PASS'"), "NUMERICS");
  EXPECT_EQ(gate_bench().code, 0);
  EXPECT_EQ(gate_bench({"--fail-on-numerics"}).code, 1);
}

TEST_F(Programs, AShortKernelIsGatedToo) {
  EXPECT_EQ(verdict_of(gate_scripts("echo 'a: 0.0100 ms'", "echo 'a: 0.0110 ms'")), "REGRESSION");
}

TEST_F(Programs, AFailureInAnyTrialIsWrongEvenWithNoBase) {
  const std::string flaky = "[ $n = 5 ] && echo 'a: 1 ms FAIL' || echo 'a: 1 ms PASS'";
  EXPECT_EQ(head_verdict(flaky), "CORRECTNESS");
  EXPECT_EQ(verdict_of(gate_scripts("true", flaky)), "CORRECTNESS");
}

TEST_F(Programs, CrashesTimeoutsAndBrokenBuildsBlock) {
  EXPECT_EQ(head_verdict(std::string(kSteady) + "; [ $n = 3 ] && kill -SEGV $$; true"), "CORRECTNESS");
  EXPECT_EQ(head_verdict("exit 3"), "CORRECTNESS");
  EXPECT_EQ(head_verdict(std::string(kSteady) + "; sleep 600", {"--timeout", "2"}), "CORRECTNESS");
  const Ran ran = gate_scripts(kSteady, "echo broken", {"--build", "! grep broken bench.sh"});
  EXPECT_EQ(verdict_of(ran), "CORRECTNESS");
  EXPECT_THAT(ran.reason(), testing::AllOf(HasSubstr("does not build"), HasSubstr("echo broken")));
}

TEST_F(Programs, TheBaseDoesNotAlwaysRunFirst) {
  // Whichever runs second is 10% slower, which a fixed order would call a regression.
  const TempFolder shared;
  const Path order = shared.path() / "order";
  const auto script = [&](const char* side) {
    return fmt::format("echo {} >> {}; [ $(wc -l < {}) = $((2 * n)) ] && echo 'a: 1.1 ms' || echo 'a: 1 ms'", side,
                       order.string(), order.string());
  };
  const Ran ran = gate_scripts(script("base"), script("head"), {"--trials", "10"});
  EXPECT_EQ(ran.code, 0) << ran.shown();
  const Strings runs = split(trim(read_file(order)), '\n');
  ASSERT_EQ(runs.size(), 20);
  int head_first = 0;
  for (size_t i = 0; i < runs.size(); i += 2) head_first += runs[i] == "head" ? 1 : 0;
  EXPECT_EQ(head_first, 5);
}

TEST_F(Programs, CasesComeAndGo) {
  const Ran ran =
      gate_scripts("echo 'kept: 1 ms'; echo 'old: 1 ms'; echo 'rare: 1 ms'; echo 'mended: 1 ms FAIL'; exit 1",
                   "echo 'kept: 1 ms'; echo 'new: 1 ms'; [ $n = 3 ] || echo 'rare: 1 ms'; echo 'mended: 5 ms PASS'");
  for (const auto& [id, verdict] :
       {std::pair{"kept", "NEUTRAL"}, {"old", "MISSING"}, {"rare", "MISSING"}, {"new", "NEW"}, {"mended", "NEW"}})
    EXPECT_EQ(verdict_of(ran, id), verdict) << ran.shown();
  EXPECT_EQ(gate_bench({"--allow-missing", "old", "--allow-missing", "r*"}).code, 0);
  EXPECT_EQ(verdict_of(gate_bench({"--filter", "kept"})), "NEUTRAL");
}

TEST_F(Programs, MayEndAPipelineEarly) {
  EXPECT_EQ(head_verdict("while true; do echo 'a: 1 ms'; done | head -n 1", {"--timeout", "20"}), "NEUTRAL");
}

TEST_F(Programs, NoMeasurementIsNoPass) {
  const Ran ran = gate_scripts("echo hello", "echo hello");
  EXPECT_EQ(ran.code, 1);
  EXPECT_THAT(ran.out, HasSubstr("printed no measurement"));
}

TEST_F(Programs, MayPrintGoogleBenchmarksOrNvbenchsJson) {
  for (const auto& [file, id, time, slower] :
       {std::tuple{"google.json", "sum", "\"real_time\": 1,", "\"real_time\": 2,"},
        {"nvbench.json", "N=1024", "7.25e-06", "1.45e-05"}}) {
    const std::string json = read_file(repository("tests/fuzz/seeds/results") / file);
    project.write("out.json", json);
    commit();
    project.write("out.json", replace_all(json, time, slower));
    const Ran ran = gate({"--run", "echo starting; [ $BENCHMARK_FORMAT = json ] && cat out.json"});
    EXPECT_EQ(verdict_of(ran, id), "REGRESSION");
    EXPECT_NEAR(ran.at(id)["delta"], 1, 1e-9);
  }
}

TEST_F(Programs, AreComparedLiveAsFilesOrInFolders) {
  for (const auto& [folder, ms] : {std::pair{"a", 1}, {"b", 2}}) {
    const Path script = project.write(Path(folder) / "bench; x", fmt::format("#!/bin/sh\necho 'a: {} ms'", ms));
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  }
  EXPECT_EQ(verdict_of(project.run({"compare", "a/bench; x", "b/bench; x"})), "REGRESSION");
  EXPECT_EQ(verdict_of(project.run({"compare", "b", "a", "--run", "./bench*"})), "IMPROVEMENT");
  EXPECT_EQ(project.run({"compare", "a/bench; x", "b"}).code, 2);
  commit();
  project.write("a/bench; x", "#!/bin/sh\necho 'a: 3 ms'");
  EXPECT_EQ(verdict_of(gate({"a/bench; x"})), "REGRESSION");
}

TEST_F(Programs, GetTheActionsInputsAsText) {
  project.write("source", "echo 'a: 1 ms'; echo 'b c: 1 ms'");
  commit();
  project.write("source", "echo 'a: 1.1 ms'");
  const auto action = [&](const std::string& threshold) {
    return run_program(
        {{repository("scripts/action.sh")},
         project.path(),
         {"INPUT_KGAUGE=" + kgauge_binary().string(), "INPUT_BASE=main", "INPUT_BUILD=cp source one\nmv one 'two 2'",
          "INPUT_RUN=sh \"two 2\"", "INPUT_ARGUMENTS=--allow-missing\nb *\n", "INPUT_THRESHOLD=" + threshold,
          "GITHUB_STEP_SUMMARY="}});
  };
  EXPECT_THAT(action("5%").output, HasSubstr("1 MISSING, 1 REGRESSION. Blocked by 1 case"));
  EXPECT_TRUE(action("20%").succeeded());
  EXPECT_FALSE(action("$(touch injected)").succeeded());
  EXPECT_FALSE(is_file(project.path() / "injected"));
}

TEST_F(Programs, AppendTheirTableToTheStepSummary) {
  write_bench("1");
  commit();
  write_bench("2");
  const TempFolder folder;
  const Path summary = folder.write("summary", "earlier text");
  EXPECT_EQ(gate_bench({}, {"GITHUB_STEP_SUMMARY=" + summary.string()}).code, 1);
  EXPECT_THAT(read_file(summary), testing::AllOf(testing::StartsWith("earlier text\n"),
                                                 HasSubstr("| a | **REGRESSION** | 1000 | 2000 | +100.00% |")));
  EXPECT_EQ(gate_bench({}, {"GITHUB_STEP_SUMMARY=" + folder.path().string()}).code, 1);
}

TEST_F(Programs, BlockIfTheyPrintNoMeasurement) {
  const Ran ran = gate_scripts("echo hello", "echo hello");
  EXPECT_EQ(verdict_of(ran), "MISSING");
  EXPECT_EQ(ran.code, 1);
}

TEST_F(Programs, CountEveryLineOfACommand) {
  write_bench("1");
  commit();
  EXPECT_EQ(gate({"--run", "true\nsh bench.sh\n"}).code, 0);
  EXPECT_EQ(verdict_of(gate({"--run", "sh bench.sh\nfalse\ntrue"})), "CORRECTNESS");
  EXPECT_EQ(verdict_of(gate_bench({"--build", "false\ntrue"})), "CORRECTNESS");
}

TEST_F(Programs, GiveGoogleBenchmarksJsonThroughAFile) {
  // As the library does, amid the program's own output.
  const std::string script = R"(for name in a b; do
    echo '{"context": {}, "benchmarks": ['; echo using device 0; echo "{\"name\": \"$name\", \"real_time\": 5}]}"
    echo "{\"context\": {}, \"benchmarks\": [{\"name\": \"$name\", \"real_time\": 5}]}" > "$BENCHMARK_OUT"
  done)";
  const Ran ran = gate_scripts(script, script);
  EXPECT_EQ(ran.json["summary"], "2 cases: 2 NEUTRAL. Nothing blocks.") << ran.shown();
}

}  // namespace
}  // namespace kgauge
