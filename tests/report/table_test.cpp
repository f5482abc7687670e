#include "report/table.h"

#include "report/columns.h"
#include "report/results.h"

namespace kgauge {
namespace {

// The first line that starts so, with one space between its words.
std::string line_starting(const std::string& text, const std::string& start) {
  for (const std::string& line : split(text, '\n')) {
    Strings words = split(line, ' ');
    std::erase(words, "");
    if (line.starts_with(start)) return join(words, " ");
  }
  return "no such line in:\n" + text;
}

size_t widest_line(const std::string& text) {
  size_t widest = 0;
  for (const std::string& line : split(text, '\n')) widest = std::max(widest, text_width(line));
  return widest;
}

TEST(ReportTable, ShowsTimesRatesAndTheError) {
  EXPECT_EQ(report_text({.results = {timed_result("loop", 4)}, .devices = {{.id = "cpu", .name = "Abacus"}}}),
            "add on cpu (Abacus), n=8: by clock, cold cache\n"
            "case  status  median µs   ±95%   GB/s  GFLOP/s  error/allowed\n"
            "loop  ok          4.000  25.0%  2.000   0.5000           0.25\n"
            "\n1 case: 1 ok\n");
  EXPECT_EQ(line_starting(report_text({{timed_result("loop", 4)}}, false, true), "loop"),
            "loop ok 4.000 25.0% 2.000 6.000 3.000 2.000 0.5000 0.25 1");
}

TEST(ReportTable, ShowsTheBoundAndFlagsATimeThatBeatsIt) {
  Result fair = timed_result("fair", 4);
  Result magic = timed_result("magic", 1);
  fair.roofline = {"memory", "dram", 4, 2, 0.5};
  magic.roofline = {"compute", "tensor_bf16", 2000, 3, 3, "it cheats"};
  const std::string text = report_text({{fair, magic}});
  EXPECT_TRUE(line_starting(text, "fair").ends_with(" DRAM 4.000 GB/s 50% 0.25")) << text;
  EXPECT_TRUE(line_starting(text, "magic [1]").ends_with(" tensor bf16 2.000 TFLOP/s 300%! 0.25")) << text;
  EXPECT_EQ(line_starting(text, "[1]"), "[1] this time beats physics. Most likely it cheats");
}

TEST(ReportTable, PutsAxesAboveTheirKernelsWhereBothWouldNotFit) {
  std::vector<Result> results{timed_result("a", 1), timed_result("b", 1), timed_result("a", 1)};
  const std::string name(70, 'n');
  for (size_t i = 0; i < results.size(); ++i) results[i].axes = {{name, static_cast<int64_t>(i / 2)}};
  Strings starts;
  for (const std::string& line : split(report_text({results}), '\n'))
    starts.push_back(line.substr(0, line.find(' ', 1)));
  EXPECT_EQ(Strings(starts.begin() + 1, starts.begin() + 7),
            (Strings{"case", name + "=0", " a", " b", name + "=1", " a"}));
}

TEST(ReportTable, ShowsErrorsAloneWhereNothingWasTimed) {
  Result checked = timed_result("checked", 4);
  checked.timing.reset();
  checked.sensitivity = {.scale = 1.004};
  EXPECT_EQ(line_starting(report_text({{checked}}), "checked"), "checked ok 0.001 0.25 0.4%");
  EXPECT_EQ(line_starting(report_text({{timed_result("loop", 4), checked}}), "checked"), "checked ok check 0.25");
}

TEST(ReportTable, ShowsNoSpeedForAFailure) {
  for (const Status status : {Status::Wrong, Status::Crashed, Status::Error}) {
    const std::string text = report_text(
        {.results = {timed_result("loop", 4), with_status(timed_result("bad", 7777), status)}, .baseline = "loop"});
    EXPECT_EQ(line_starting(text, "bad"), "bad " + name_of(status));
    EXPECT_FALSE(has_text(text, "7777")) << text;
  }
}

TEST(ReportTable, GivesAFailuresReasonAndAWholeCommandToRepeatIt) {
  Result wrong = with_status(timed_result("bad", 1), Status::Wrong, "y[3] is 1\nand should be 2");
  wrong.repeat = "kgauge run --filter " + std::string(200, 'x');
  EXPECT_TRUE(
      has_text(report_text({{wrong}}),
               "\nwrong: add/bad on cpu\n  y[3] is 1\n  and should be 2\n  repeat with: " + wrong.repeat + "\n"));
}

TEST(ReportTable, ShowsTheSpeedupOverTheBaseline) {
  const std::string text =
      report_text({.results = {timed_result("base", 8), timed_result("new", 2), at_size(timed_result("odd", 2), 9)},
                   .baseline = "base"});
  EXPECT_TRUE(line_starting(text, "case").ends_with(" speed-up")) << text;
  EXPECT_TRUE(line_starting(text, "base").ends_with(" 1.00x")) << text;
  EXPECT_TRUE(line_starting(text, "new").ends_with(" 4.00x")) << text;
  EXPECT_TRUE(line_starting(text, "odd").ends_with(" -")) << text;
}

TEST(ReportTable, NamesTheFastestVariantAndTheAxesThatVary) {
  const std::string text = report_text({{timed_result("k", 3, block_of(1)), timed_result("k", 2, block_of(2)),
                                         at_size(timed_result("k", 1, block_of(1)), 9)}});
  EXPECT_EQ(line_starting(text, "fastest"), "fastest k at n=8: B=2");
  EXPECT_TRUE(line_starting(text, "k n=9").starts_with("k n=9 B=1 ok 1.000 ")) << text;
}

TEST(ReportTable, FootnotesWhatWeakensAResultOnceForAllRows) {
  Result lax = timed_result("lax", 1);
  lax.timing->stable = false;
  lax.tolerance = {0.5, 2};
  lax.precision.arithmetic = "tf32";
  Result also = with_status(timed_result("also", 1), Status::Unverified, "no reference");
  also.tolerance = lax.tolerance;
  const std::string text = report_text({{lax, also}});
  EXPECT_TRUE(line_starting(text, "lax").starts_with("lax [1,2,3] ok ")) << text;
  EXPECT_TRUE(line_starting(text, "also").starts_with("also [4,2] unverified ")) << text;
  EXPECT_TRUE(line_starting(text, "[1]").starts_with("[1] unstable")) << text;
  EXPECT_EQ(line_starting(text, "[2]"), "[2] user-set tolerance: rtol 0.5, atol 2");
  EXPECT_EQ(line_starting(text, "[3]"), "[3] declared precision tf32, accumulating in f32");
}

Result skipped_for(Cause cause, const std::string& reason, const std::string& device) {
  Result result = on_device(timed_result("k", 1), device);
  result.set_failure({cause, reason});
  return result;
}

TEST(ReportTable, PutsResultsFirstAndSumsUpTheRest) {
  const Result absent = skipped_for(Cause::NoDevice, "no cuda device: install its driver", "cuda:0");
  Result check = at_size(timed_result("k", 1), 3);
  check.timed = false;
  check.timing.reset();
  Report report{.results = {absent, at_size(absent, 9), timed_result("k", 1), check,
                            with_status(at_size(check, 5), Status::Wrong)},
                .not_run = 4};
  report.results.insert(report.results.end(), 1000, skipped_for(Cause::Excluded, "excluded by where", "cpu"));
  const std::string text = report_text(report);
  EXPECT_TRUE(text.starts_with("add on cpu")) << text;
  EXPECT_EQ(line_starting(text, "k n=5"), "k n=5 wrong");
  EXPECT_FALSE(has_text(text, "n=3")) << text;
  EXPECT_TRUE(
      text.ends_with("\n1 case of [check] shapes passed\n"
                     "1002 cases skipped: excluded by `where` (1000), no cuda device (2). --verbose lists them\n"
                     "1009 cases: 2 ok, 1 wrong, 1002 skipped, 4 not run (interrupted)\n"))
      << text;
  const std::string verbose = report_text(report, false, true);
  EXPECT_TRUE(verbose.starts_with("add on cpu") && has_text(verbose, "k n=3") &&
              has_text(verbose, "install its driver"));
  EXPECT_GT(split(verbose, '\n').size(), 1005);
}

TEST(ReportTable, SaysInFullWhyNothingRan) {
  EXPECT_EQ(report_text({{skipped_for(Cause::NoDevice, "no cuda device: install", "cuda:0"),
                          skipped_for(Cause::Excluded, "odd n", "cpu")}}),
            "1 case skipped: no cuda device: install\n1 case skipped: odd n\n2 cases: 2 skipped\n");
  EXPECT_EQ(report_text({}), "0 cases\n");
}

TEST(ReportTable, RanksVariants) {
  const std::string text =
      report_text({{with_status(timed_result("k", 1, block_of(1)), Status::Wrong), timed_result("k", 6, block_of(2)),
                    timed_result("k", 4, block_of(3)), timed_result("other", 1)}});
  const Strings lines = split(text, '\n');
  EXPECT_TRUE(lines.at(2).starts_with("k B=3") && has_text(lines.at(2), "1.00x")) << text;
  EXPECT_TRUE(lines.at(3).starts_with("k B=2") && has_text(lines.at(3), "1.50x")) << text;
  EXPECT_TRUE(lines.at(4).starts_with("k B=1") && lines.at(5).starts_with("other")) << text;
}

TEST(ReportTable, ListsTheKernelsOfACallAndMarksAnUpperLimit) {
  Result result = timed_result("k", 9);
  result.timing->kernels = {{"split", 1, 2}, {"merge<" + std::string(99, 'T') + ">", 3, 6}};
  result.roofline = {"memory", "dram", 4, 4.5, 0.5, "", true};
  const std::string text = report_text({{result}});
  EXPECT_TRUE(has_text(text, ": merge × 3 6.000, split 2.000") && has_text(text, "≤50%")) << text;
}

TEST(ReportTable, FitsThePageWhateverTheNamesAndTimes) {
  for (const std::string letter : {"x", "é", "核", "\x1b", "a,"}) {
    for (const int count : {1, 25, 59, 61, 119, 121, 400}) {
      std::string name;
      for (int i = 0; i < count; ++i) name += letter;
      Report report{{timed_result(name, 0.001, block_of(1)), timed_result(name, 6e7, block_of(2)),
                     with_status(timed_result("k", 6e7), Status::Unverified, name),
                     with_status(timed_result(name, 1), Status::Wrong, name)},
                    {{.id = "cpu", .name = name}},
                    "k"};
      for (Result& result : report.results) result.benchmark = name;
      EXPECT_LE(widest_line(report_text(report)), kPageWidth) << report_text(report);
    }
  }
}

TEST(ReportTable, LetsNoNameSteerTheTerminalOrStartALine) {
  const std::string name = "a\x1b[2J\r\x07\xC2\x9B\xFF\nforged";
  Result result = timed_result(name, 1, {{"P", name}});
  result.benchmark = name;
  result.axes.emplace_back("A", name);
  Result other = result;
  other.variant = block_of(1);
  Result wrong = with_status(result, Status::Wrong, "\x1b");
  wrong.variant = block_of(2);
  Result skipped = on_device(with_status(result, Status::Skipped), "metal");
  const Case c{static_cast<const CaseName&>(result)};
  for (const std::string& text : {report_text({{result, other, wrong, skipped}, {{.id = "cpu", .name = name}}}),
                                  cases_text({c}), devices_text({{.id = "cpu", .name = name}}, {})}) {
    EXPECT_EQ(text.find_first_of("\x1b\r\x07\x9B\xFF"), std::string::npos) << text;
    EXPECT_TRUE(has_text(text, R"(a\x1b[2J\x0d\x07\x9b\xff forged)")) << text;
    EXPECT_FALSE(has_text(text, "\nforged")) << text;
  }
}

TEST(ReportErrors, AreListedOnceEach) {
  const Result broken = with_status(timed_result("k", 1), Status::Error, "k.cu:3: no such name");
  EXPECT_EQ(errors_text({{broken, at_size(broken, 9), with_status(broken, Status::Wrong, "wrong")}}),
            "k.cu:3: no such name\n");
}

TEST(CaseList, HasOneLineForEachCase) {
  EXPECT_EQ(cases_text(
                {{{.id = "a/k/n=1024", .device = "cpu"}},
                 {{.id = "a/k/n=3", .device = "cpu", .timed = false}},
                 {{.id = "a/é", .device = "cuda:0"}, Failure{Cause::NoDevice, "no cuda device: install\nthe driver"}}}),
            "a/k/n=1024  cpu\n"
            "a/k/n=3     cpu  check only\n"
            "a/é         cuda:0  skipped: no cuda device\n");
}

TEST(Columns, MeasureTextAsATerminalDoes) {
  EXPECT_EQ(text_width("µs ±"), 4U);
  EXPECT_EQ(text_width("e\xCC\x81"), 1U);
  EXPECT_EQ(text_width("核心"), 4U);
}

TEST(Columns, WrapAtSpacesAndNeverWithinACharacter) {
  const std::string word(70, 'a');
  EXPECT_EQ(wrapped(word + " " + word, 2), "  " + word + "\n    " + word + "\n");
  EXPECT_EQ(wrapped(std::string(119, 'a') + "核", 0), std::string(119, 'a') + "\n  核\n");
}

TEST(Columns, ShowFourDigitsWithoutAnExponent) {
  EXPECT_EQ(four_digits(1.23456), "1.235");
  EXPECT_EQ(four_digits(0.0123456), "0.01235");
  EXPECT_EQ(four_digits(9.99996), "10.00");
  EXPECT_EQ(four_digits(1234567.8), "1234568");
  EXPECT_EQ(four_digits(0), "0");
}

}  // namespace
}  // namespace kgauge
