// `kgauge compare` on saved files.
#include "gate/saved.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "support/cpu_project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

// One line of each trial, from the number of the trial.
std::string log_of(const std::function<std::string(int)>& line, int trials = 5) {
  std::string log;
  for (int trial = 1; trial <= trials; ++trial)
    log += fmt::format("SK_TRIAL label=p trial={}\n{}\n", trial, line(trial));
  return log;
}

std::string steady_log(double ms, const std::string& rest = "PASS", int trials = 5) {
  return log_of([&](int trial) { return fmt::format("a: {:.4f} ms {}", ms * (1 + 0.001 * trial), rest); }, trials);
}

class Saved : public CpuProject {
 protected:
  Ran compare(const std::string& base, const std::string& head, const Strings& more = {}) {
    Strings words{"compare", project.write("base.log", base), project.write("head.log", head)};
    append(words, more);
    return project.run(words);
  }
  std::string verdict(const std::string& base, const std::string& head) { return compare(base, head).at()["verdict"]; }
};

TEST_F(Saved, BlocksOnAPlainSlowdownAndWarnsThatNothingIsPaired) {
  const Ran ran = compare(steady_log(1), steady_log(1.1));
  EXPECT_EQ(ran.code, 1);
  EXPECT_EQ(ran.at()["id"], "p|a");
  EXPECT_EQ(ran.at()["verdict"], "REGRESSION");
  EXPECT_NEAR(ran.at()["delta"], 0.1, 0.001);
  EXPECT_LT(ran.at()["ci"][0], ran.at()["delta"]);
  EXPECT_EQ(ran.json["pairing"], "unpaired");
  EXPECT_THAT(ran.err, HasSubstr("not paired"));
  EXPECT_EQ(verdict(steady_log(1), steady_log(1)), "NEUTRAL");
  EXPECT_EQ(verdict(steady_log(1), steady_log(0.9)), "IMPROVEMENT");
}

TEST_F(Saved, OneOutlierDoesNotHideARegression) {
  const std::string base =
      log_of([](int trial) { return trial == 2 ? "a: 3.0000 ms" : fmt::format("a: 1.00{}0 ms", trial); });
  EXPECT_EQ(verdict(base, steady_log(1.1)), "REGRESSION");
}

TEST_F(Saved, SlowerAndLessAccurateBlocks) {
  EXPECT_EQ(verdict(steady_log(1, "rel_l2=1e-3 PASS"), steady_log(1.1, "rel_l2=9e-3 PASS")), "REGRESSION");
  EXPECT_EQ(verdict(steady_log(1, "rel_l2=1e-3 PASS"), steady_log(1, "rel_l2=9e-3 PASS")), "NUMERICS");
}

TEST_F(Saved, AShortKernelIsGatedDownToTheLastPrintedDigit) {
  EXPECT_EQ(verdict(steady_log(0.01), steady_log(0.011)), "REGRESSION");
  EXPECT_EQ(verdict(steady_log(0.01), steady_log(0.2)), "REGRESSION");
  EXPECT_EQ(verdict(steady_log(0.001), steady_log(0.0011)), "NOISY");
}

TEST_F(Saved, OneFailureInFiveTrialsIsWrong) {
  for (const int passes : {1, 4})
    EXPECT_EQ(
        verdict(steady_log(1), log_of([&](int trial) { return trial <= passes ? "a: 1 ms PASS" : "a: 1 ms FAIL"; })),
        "CORRECTNESS");
}

TEST_F(Saved, CrashesAndTimeoutsBlock) {
  for (const char* ending :
       {"SK_TRIAL_NONZERO_EXIT label=p trial=5 rc=139", "SK_TRIAL_TIMEOUT label=p trial=5 after=300"}) {
    EXPECT_EQ(verdict(steady_log(1), steady_log(1) + ending), "CORRECTNESS");
    EXPECT_EQ(verdict(steady_log(1), ending), "CORRECTNESS");
    EXPECT_EQ(verdict(steady_log(1) + ending, steady_log(9)), "NEW");
  }
}

TEST_F(Saved, ASkipIsMissingUnlessBothSidesSkip) {
  const std::string skip = "SK_CASE_SKIPPED label=p reason=no device\n";
  EXPECT_EQ(verdict(steady_log(1), skip), "MISSING");
  EXPECT_EQ(compare(steady_log(1), skip, {"--allow-missing", "p|*"}).code, 0);
  const Ran both = compare(skip, skip);
  EXPECT_TRUE(both.at()["verdict"].is_null());
  EXPECT_EQ(both.code, 3);
}

TEST_F(Saved, SaysWhenTheTrialsAreTooFew) {
  const Ran ran = compare(steady_log(1, "", 1), steady_log(2, "", 1));
  EXPECT_EQ(ran.at()["verdict"], "NOISY");
  EXPECT_THAT(ran.out, testing::AllOf(HasSubstr("too few trials"), HasSubstr("Nothing was shown")));
}

TEST_F(Saved, RefusesAnotherDeviceMethodOrFormatUnlessForced) {
  const std::string ours = read_file(repository("tests/fuzz/seeds/results/kgauge.json"));
  for (const auto& [base, head] : std::vector<std::pair<std::string, std::string>>{
           {"SK_GPU_TARGET=pvc\n" + steady_log(1), "SK_GPU_TARGET=bmg\n" + steady_log(1)},
           {ours, replace_all(ours, "\"A\"", "\"B\"")},
           {ours, replace_all(ours, "\"cpu\"", "\"cuda:0\"")},
           {ours, replace_all(ours, "cold", "warm")}}) {
    const Ran refused = compare(base, head);
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.err, HasSubstr("--force"));
    const Ran forced = compare(base, head, {"--force"});
    EXPECT_EQ(forced.at()["delta"], 0) << forced.shown();
  }
  EXPECT_EQ(compare(ours, steady_log(1)).code, 2);
  EXPECT_THAT(compare("", steady_log(1)).err, HasSubstr("base.log:1: there is no result"));
}

TEST_F(Saved, AllowsForTheNoiseBetweenTwoSingleRuns) {
  const std::string ours = read_file(repository("tests/fuzz/seeds/results/kgauge.json"));
  const auto taking = [&](const std::string& us) {
    return replace_all(replace_all(ours, "\"median\": 10", "\"median\": " + us), "9.99, 10, 10.01",
                       join({us, us, us}, ","));
  };
  EXPECT_EQ(verdict(ours, taking("10.4")), "NOISY");
  EXPECT_EQ(verdict(ours, taking("13")), "REGRESSION");
  EXPECT_EQ(verdict(ours, replace_all(taking("13"), "\"ab\"", "\"cd\"")), "NEW");
}

TEST_F(Saved, TakesOneStepOfTheLastDigitForRounding) {
  const auto always = [](const std::string& time) { return log_of([=](int) { return "a: " + time + " PASS"; }); };
  EXPECT_EQ(verdict(always("0.040 ms"), always("0.041 ms")), "NOISY");
  EXPECT_EQ(verdict(always("12 us"), always("13 us")), "NOISY");
  EXPECT_EQ(verdict(always("0.040 ms"), always("0.043 ms")), "REGRESSION");
}

TEST_F(Saved, ReadsWhatRunWrites) {
  write(std::string(kTwiceSpec) + "[check]\nn = 3\n", kTwiceBody);
  const std::string sound = run({"run", "--samples", "6"}).json.dump();
  EXPECT_EQ(compare(sound, sound).at()["delta"], 0);
  write(std::string(kTwiceSpec) + "[check]\nn = 3\n", std::string(kTwiceBody) + "if (n == 3) y[0] = 9;");
  EXPECT_EQ(compare(sound, run({"run", "--samples", "6"}).json.dump()).at("n=3")["verdict"], "CORRECTNESS");
}

TEST_F(Saved, FiveTrialsDecideInASuiteOfTwenty) {
  std::mt19937 random(3);
  const auto suite = [&](const char* name, double first_ms) {
    const auto trial = [&](int) {
      std::string lines;
      for (int c = 0; c < 20; ++c)
        lines += fmt::format("c{}: {:.4f} ms\n", c,
                             (c == 0 ? first_ms : 1) * std::lognormal_distribution(0.0, 0.01)(random));
      return lines;
    };
    return project.write(name, log_of(trial)).string();
  };
  const Spawner spawner{kgauge_binary()};
  int caught = 0;
  int alarms = 0;
  for (int i = 0; i < 100; ++i)
    caught += compare_saved({suite("a", 1), suite("b", 1.1)}, {spawner}, false).pairs[0].blocks ? 1 : 0;
  for (int i = 0; i < 500; ++i)
    alarms +=
        exit_code(compare_saved({suite("a", 1), suite("b", 1)}, {.spawner = spawner, .gate = {.threshold = 0}}, false));
  EXPECT_EQ(caught, 100);
  EXPECT_LE(alarms, 5);
}

}  // namespace
}  // namespace kgauge
