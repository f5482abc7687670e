#include "report/results.h"

namespace kgauge {
namespace {

int exit_code_of(const std::vector<Status>& statuses, bool timed = true) {
  Report report{.timed = timed};
  for (const Status status : statuses) report.results.push_back(with_status(timed_result("k", 1), status));
  return exit_code(report);
}

// Zero stands for none.
std::vector<double> speedups_over_base(const std::vector<Result>& results) {
  std::vector<double> all;
  for (const Standing& standing : standings({.results = results, .baseline = "base"}))
    all.push_back(standing.speedup.value_or(0));
  return all;
}

// A star for each result that is the fastest variant, and a dot for the others.
std::string stars_of(const std::vector<Result>& results) {
  std::string stars;
  for (const Standing& standing : standings({results})) stars += standing.fastest_variant ? '*' : '.';
  return stars;
}

TEST(ExitCode, IsTheFirstThatApplies) {
  EXPECT_EQ(exit_code_of({Status::Ok, Status::Error, Status::Wrong}), 1);
  EXPECT_EQ(exit_code_of({Status::Error, Status::Crashed}), 1);
  EXPECT_EQ(exit_code_of({Status::Ok, Status::Error}), 2);
  EXPECT_EQ(exit_code_of({Status::Skipped, Status::Error}), 2);
  EXPECT_EQ(exit_code_of({Status::Skipped}), 3);
  EXPECT_EQ(exit_code_of({}), 3);
  EXPECT_EQ(exit_code_of({Status::Skipped, Status::Ok}), 0);
}

TEST(ExitCode, CountsAnUnverifiedCaseForRunButNotForCheck) {
  EXPECT_EQ(exit_code_of({Status::Unverified}), 0);
  EXPECT_EQ(exit_code_of({Status::Unverified}, false), 3);
  EXPECT_EQ(exit_code_of({Status::Unverified, Status::Ok}, false), 0);
}

TEST(Rates, AreTakenAtTheMedian) {
  EXPECT_EQ(gbps(timed_result("k", 4)), 2);
  EXPECT_EQ(gflops(timed_result("k", 4)), 0.5);
}

TEST(Rates, AreWithheldFromFailuresAndFromTimesOfZero) {
  for (const Status status : {Status::Wrong, Status::Crashed, Status::Error}) {
    const Result result = with_status(timed_result("k", 4), status);
    EXPECT_FALSE(shown_timing(result) != nullptr || gbps(result) || gflops(result)) << name_of(status);
  }
  EXPECT_FALSE(gbps(timed_result("k", 0)));
}

TEST(Speedup, IsOverTheBaselinesFastestVariantAtTheSameAxes) {
  EXPECT_EQ(speedups_over_base({timed_result("base", 16, block_of(1)), timed_result("base", 8, block_of(2)),
                                timed_result("k", 2), at_size(timed_result("k", 2), 9)}),
            (std::vector{0.5, 1.0, 4.0, 0.0}));
}

TEST(Speedup, IsNeverOfOrOverAWrongAnswer) {
  EXPECT_EQ(speedups_over_base({with_status(timed_result("base", 8), Status::Wrong), timed_result("k", 2)}),
            (std::vector{0.0, 0.0}));
  EXPECT_EQ(speedups_over_base({timed_result("base", 8), with_status(timed_result("k", 2), Status::Wrong)}),
            (std::vector{1.0, 0.0}));
}

TEST(Speedup, IsOverTheSameDeviceOrElseTheOnlyOneWithTheBaseline) {
  const Result base = timed_result("base", 8);
  const Result gpu = on_device(timed_result("k", 2), "cuda:0");
  EXPECT_EQ(speedups_over_base({gpu, base}).at(0), 4);
  EXPECT_EQ(speedups_over_base({gpu, base, on_device(timed_result("base", 4), "cuda:0")}).at(0), 2);
  EXPECT_EQ(speedups_over_base({gpu, base, on_device(base, "opencl:0")}).at(0), 0);
}

TEST(FastestVariant, IsNamedAtEachPointWhereThereIsAChoice) {
  EXPECT_EQ(stars_of({timed_result("k", 3, block_of(1)), timed_result("k", 2, block_of(2)),
                      at_size(timed_result("k", 4, block_of(1)), 9), at_size(timed_result("k", 5, block_of(2)), 9),
                      timed_result("alone", 1)}),
            ".**..");
  EXPECT_EQ(
      stars_of({timed_result("k", 3, block_of(1)), with_status(timed_result("k", 2, block_of(2)), Status::Skipped)}),
      "..");
}

TEST(FastestVariant, IsNeverOneThatFailedAtAnotherShapeOrWasNotVerified) {
  const Result slow = timed_result("k", 3, block_of(1));
  const Result fast = timed_result("k", 2, block_of(2));
  EXPECT_EQ(stars_of({slow, fast, with_status(at_size(fast, 3), Status::Wrong)}), "*..");
  EXPECT_EQ(stars_of({with_status(slow, Status::Unverified), with_status(fast, Status::Unverified)}), "..");
}

}  // namespace
}  // namespace kgauge
