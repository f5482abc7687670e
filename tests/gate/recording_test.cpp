#include "gate/outputs.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/project.h"

namespace kgauge {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string sample_text(const std::string& name) { return read_file(repository("tests/fuzz/seeds/results") / name); }

Side recorded(const std::string& text, const std::string& id) {
  const Recording recording = read_recording(text, "in");
  for (const CaseName& name : names_in({recording, {}})) {
    if (name.id == id) return pair_of(name, {{}, recording}).head;
  }
  return {};
}

TEST(MeasurementLines, AreNamedByBinaryAndLabel) {
  const std::string log = sample_text("log.txt");
  for (const std::string& text :
       {log, "\xEF\xBB\xBF" + replace_all(log, "\n", "\r\n"), replace_all(log, "PASS", "\x1b[32mPASS\x1b[0m")}) {
    const Side side = recorded(text, "gemm|bf16 4096");
    EXPECT_TRUE(side.sound()) << "its program's exit code is explained by the other case";
    EXPECT_THAT(side.times_us, ElementsAre(1250));
    EXPECT_EQ(side.errors.at("rel_l2").size, 1.7e-3);
    EXPECT_TRUE(recorded(text, "gemm|decode: q=1").broken());
    EXPECT_THAT(recorded(text, "norm").reason, HasSubstr("timed out after 300"));
    EXPECT_EQ(recorded(text, "ring").reason, "needs 2 devices");
  }
}

TEST(MeasurementLines, TakeEveryShapeOfLine) {
  for (const char* line :
       {"a: 2 ms", "  a :2.0000ms PASS", "a:\t2e0 ms [400.0 GB/s] [max_err= 0] [PASS]", "a: 2.0 ms, 3 TFLOP/s"})
    EXPECT_THAT(recorded(line, "a").times_us, ElementsAre(2000)) << line;
  for (const char* line : {"a: 2 ms [FAIL]", "a: 2 ms \x1b[31mFAIL\x1b[0m", "a: nan ms PASS", "a: -1 ms",
                           "a: 2 ms rel_l2=-nan PASS", "a: FAIL", "a: max_err=3 FAIL"})
    EXPECT_TRUE(recorded(line, "a").broken()) << line;
  for (const char* line : {"total: 9 PASS, 0 FAIL", "sent: 3 msgs", "{a: b}", "12:30 started"})
    EXPECT_EQ(read_recording(line, "in").format, ResultFormat::None) << line;
}

TEST(MeasurementLines, FailWhateverTouchesTheWord) {
  for (const char* line :
       {"a: 2 ms FAIL: at 7", "a: 2 ms FAIL!", "a: 2 ms FAILED.", "a: 2 ms ***FAIL***", "a: 2 ms check=FAIL",
        "a: 2 ms mismatches=0 FAIL", "a FAIL", "a: row 0 FAILED", "a: 8 PASS, 2 FAIL", "a: FAIL: 0 of 9 match"})
    EXPECT_TRUE(recorded(line, "a").broken()) << line;
  for (const char* line : {"FAILED: 0", "PASS=9 FAIL=0 SKIP=1", "name PASS/FAIL", "SK_FAIL_FAST=1", "NO_FAIL"})
    EXPECT_TRUE(read_recording(line, "in").names().empty()) << line;
  const Recording beside_json = read_recording(sample_text("google.json") + "check: FAIL\n", "in");
  EXPECT_TRUE(beside_json.side_of({.id = "check"}).broken());
}

TEST(MeasurementLines, AreReadInAnyUnitAndToTheirLastDigit) {
  for (const auto& [line, step_us] : {std::pair{"a: 0.040 ms", 1.0},
                                      {"a: 40 us", 1},
                                      {"a: 40.0µs", 0.1},
                                      {"a: 40000 ns", 0.001},
                                      {"a: 4.00e-5 s", 0.1},
                                      {"a  p10/p50/p90=38/40/45 us  BW=9 GB/s  PASS", 1},
                                      {"a BW=9.1 GB/s time=40us PASS", 1}}) {
    EXPECT_THAT(recorded(line, "a").times_us, ElementsAre(DoubleEq(40))) << line;
    EXPECT_DOUBLE_EQ(recorded(line, "a").resolution_us, step_us) << line;
  }
}

TEST(MeasurementLines, HaveAnErrorForEachOutput) {
  const Side side = recorded("a: 1.500 ms  rel_l2 delta=1.0e-07 dQ=2.5e-02  PASS n=3", "a");
  EXPECT_EQ(side.errors.size(), 2);
  EXPECT_EQ(side.errors.at("rel_l2 dQ").size, 2.5e-2);
}

TEST(JsonResults, ReadOrRefuseEveryFormOfGoogleBenchmarks) {
  const auto document = [](const std::string& rows) { return R"({"context": {}, "benchmarks": [)" + rows + "]}"; };
  const auto times_of = [&](const std::string& rows, const char* id) { return recorded(document(rows), id).times_us; };
  const std::string twice = R"({"name": "a", "family_index": 0, "real_time": 1000, "rate": -inf, "label": ")"
                            "\xff\x01"
                            R"("},
                               {"name": "a", "family_index": 1, "real_time": 5000})";
  EXPECT_THAT(times_of(twice, "a"), ElementsAre(1));
  EXPECT_THAT(times_of(twice, "a #2"), ElementsAre(5));
  EXPECT_THAT(
      times_of(R"({"name": "a_mean", "real_time": 3000}, {"name": "a_stddev", "real_time": 1}, {"name": "a_BigO"})",
               "a"),
      ElementsAre(3));
  EXPECT_TRUE(recorded(document(R"({"name": "a", "real_time": 1, "label": "FAIL"})"), "a").broken());
  EXPECT_THAT(
      error_of([&] { times_of(R"({"run_name": "a", "run_type": "aggregate", "aggregate_name": "max"})", "a"); }),
      HasSubstr("neither a repetition, a median nor a mean"));
  EXPECT_THAT(error_of([] { read_recording("name,iterations,real_time,cpu_time\n", "in"); }),
              HasSubstr("Benchmark's CSV"));
  EXPECT_THAT(error_of([] { read_recording("Benchmark  Time   CPU   Iterations\na 1 ns 1 ns 9", "in"); }),
              HasSubstr("Benchmark's table"));
}

TEST(MeasurementLines, CountOneTimeInEachMarkedTrial) {
  EXPECT_THAT(recorded("a: 1 ms\na: 3 ms", "a").times_us, ElementsAre(1000, 3000));
  EXPECT_THAT(recorded("SK_TRIAL label=p trial=1\na: 1 ms\na: 3 ms\nSK_TRIAL label=p trial=2\na: 5 ms", "p|a").times_us,
              ElementsAre(2000, 5000));
}

TEST(JsonResults, ReadGoogleBenchmark) {
  const std::string text = "Running ./bench\n" + sample_text("google.json") + "done: 5 ms\n";
  EXPECT_THAT(recorded(text, "copy/8").times_us, ElementsAre(2, 3));
  EXPECT_THAT(recorded(text, "sum").times_us, ElementsAre(1000));
  EXPECT_TRUE(recorded(text, "bad").broken());
  EXPECT_EQ(recorded(text, "later").state, Side::State::Skipped);
  EXPECT_EQ(read_recording(text, "in").names().size(), 4);
  EXPECT_EQ(read_recording(replace_all(text, "\": ", "\":"), "in").names().size(), 4);
}

TEST(JsonResults, ReadNvbench) {
  const std::string text = sample_text("nvbench.json");
  EXPECT_THAT(recorded(text, "relu/Device=0 N=1024").times_us, ElementsAre(DoubleEq(7.25)));
  EXPECT_EQ(recorded(text, "relu/Device=0 N=0").state, Side::State::Skipped);
  EXPECT_TRUE(recorded(text, "relu/Device=0 N=9").broken());
}

TEST(JsonResults, TakeTheBestVariantOfEachOfOurOwnRuns) {
  const std::string text = sample_text("kgauge.json");
  const Side side = recorded(text + replace_all(text, "\"median\": 10", "\"median\": 11"), "b/k/n=8");
  EXPECT_THAT(side.times_us, ElementsAre(10, 11));
  EXPECT_EQ(side.variant, "TILE=2");
}

TEST(JsonResults, NameTheLineOfDamage) {
  const std::string text = sample_text("google.json");
  EXPECT_THAT(error_of([&] { read_recording(text.substr(0, text.find("copy/8_cv")), "in"); }),
              StartsWith("in:7: the JSON is damaged or cut short"));
  EXPECT_THAT(error_of([&] { read_recording(text + sample_text("nvbench.json"), "in"); }),
              StartsWith("in:13: this is nvbench's JSON"));
  EXPECT_THAT(error_of([] { read_recording(R"({"schema": 2, "cases": []})", "in"); }), HasSubstr("use a newer kgauge"));
}

}  // namespace
}  // namespace kgauge
