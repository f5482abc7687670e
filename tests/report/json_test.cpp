#include "report/json.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "report/results.h"

namespace kgauge {
namespace {

nlohmann::json json_of_case(const Result& result) {
  return nlohmann::json::parse(report_json({{result}})).at("cases").at(0);
}

// Further keys may be added, so only these are compared.
void expect_keys(const nlohmann::json& json, const char* expected) {
  const nlohmann::json wanted = nlohmann::json::parse(expected);
  for (const auto& entry : wanted.items()) EXPECT_EQ(json.at(entry.key()).dump(), entry.value().dump()) << entry.key();
}

TEST(ReportJson, HasTheSchemaTheMachineAndTheCases) {
  const auto json = nlohmann::json::parse(report_json({.devices = {{.id = "cpu", .name = "Abacus"}}}));
  expect_keys(json, R"({"schema": 1, "cases": []})");
  expect_keys(json.at("machine").at("devices").at(0), R"({"id": "cpu", "name": "Abacus"})");
}

TEST(ReportJson, HasEveryKeyOfTheContract) {
  const nlohmann::json json = json_of_case(timed_result("loop", 4, block_of(2)));
  expect_keys(json, R"({"id": "add/loop", "benchmark": "add", "kernel": "loop", "params": {"n": 8, "B": 2},
                        "device": "cpu", "status": "ok", "reason": "", "samples_us": [4.0, 8.0], "flops": 2000,
                        "bytes": 8000, "gflops": 0.5, "gbps": 2.0, "launches": 1})");
  expect_keys(json.at("time_us"), R"({"median": 4.0, "mean": 6.0, "min": 2.0, "p10": 3.0, "ci": [3.5, 5.0]})");
  expect_keys(json.at("error"), R"({"max_abs": 0.001, "of_bound": 0.25})");
  EXPECT_TRUE(json.contains("roofline"));
}

TEST(ReportJson, SpellsEachStatus) {
  Strings names;
  for (const Status status :
       {Status::Ok, Status::Unverified, Status::Wrong, Status::Crashed, Status::Error, Status::Skipped})
    names.push_back(json_of_case(with_status({}, status)).at("status"));
  EXPECT_EQ(join(names, " "), "ok unverified wrong crashed error skipped");
}

TEST(ReportJson, HasNoSpeedForAFailure) {
  for (const Status status : {Status::Wrong, Status::Crashed, Status::Error}) {
    const nlohmann::json json = json_of_case(with_status(timed_result("k", 7777), status, "why"));
    expect_keys(json, R"({"reason": "why", "time_us": null, "samples_us": [], "gflops": null, "gbps": null})");
    EXPECT_FALSE(has_text(json.dump(), "7777"));
  }
}

TEST(ReportJson, HasNullForWhatIsNotKnown) {
  Result result = timed_result("k", 4);
  result.launches.reset();
  result.flops.reset();
  result.error.reset();
  expect_keys(json_of_case(result), R"({"launches": null, "flops": null, "gflops": null, "error": null, "gbps": 2.0})");
}

TEST(ReportJson, KeepsTheTypesOfParams) {
  const Scope variant{{"eps", 0.5},
                      {"T", DType::BF16},
                      {"on", true},
                      {"mode", std::string("fast")},
                      {"cap", std::numeric_limits<double>::infinity()}};
  expect_keys(json_of_case(timed_result("k", 1, variant)).at("params"),
              R"({"n": 8, "eps": 0.5, "T": "bf16", "on": true, "mode": "fast", "cap": "inf"})");
}

TEST(ReportJson, WritesAnErrorThatIsNotFiniteAsAHugeNumber) {
  Result result = with_status(timed_result("k", 1), Status::Wrong);
  result.error = {std::numeric_limits<double>::infinity(), std::numeric_limits<double>::quiet_NaN()};
  const nlohmann::json error = json_of_case(result).at("error");
  EXPECT_GT(error.at("max_abs").get<double>(), 1e300);
  EXPECT_GT(error.at("of_bound").get<double>(), 1e300);
}

TEST(ReportJson, StaysValidWhateverBytesANameHolds) {
  expect_keys(json_of_case(timed_result("é\"\n\x1b\xFF", 1)), R"({"kernel": "é\"\n\u001b\ufffd"})");
}

TEST(ReportJson, ListsCasesWithTheirCostsAndWhyTheyWouldBeSkipped) {
  const std::vector<Case> cases = {{{.id = "a"}, Failure{Cause::Excluded, "excluded"}}, {{.id = "b"}}};
  const auto json = nlohmann::json::parse(cases_json(cases, {}, {}));
  expect_keys(json.at("cases").at(0), R"({"id": "a", "status": "skipped", "reason": "excluded"})");
  expect_keys(json.at("cases").at(1), R"({"id": "b", "status": null, "flops": null, "bytes": 0})");
}

}  // namespace
}  // namespace kgauge
