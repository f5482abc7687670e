#include "report/problem_sets.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

namespace kgauge {
namespace {

struct Solution {
  const Result& result;
  Json record;
  const Timing* timing;  // null unless it was verified and timed
  const Timing* reference;

  [[nodiscard]] bool is_right() const { return result.status == Status::Ok; }
  [[nodiscard]] double speedup() const {
    return timing != nullptr && reference != nullptr ? reference->median_us / timing->median_us : 0;
  }
};

std::string fact_of(const Scope& facts, const std::string& name) {
  const Value* value = find_value(facts, name);
  return value != nullptr ? format_value(*value) : "";
}

std::vector<Solution> solutions_in(const Report& report, const Scope& facts) {
  const auto point_of = [](const Result& r) { return Strings{r.benchmark, format_scope(r.axes), r.place()}; };
  std::map<Strings, const Timing*> references;
  for (const Result& result : report.results) {
    if (result.kernel == kReferenceKernel) references[point_of(result)] = shown_timing(result);
  }
  const std::map<std::string, Value> records(facts.begin(), facts.end());
  std::vector<Solution> solutions;
  for (const Result& result : report.results) {
    const auto record = records.find(result.id);
    if (record == records.end() || result.status == Status::Skipped) continue;
    solutions.push_back({result, Json::parse(format_value(record->second)),
                         result.status == Status::Ok ? shown_timing(result) : nullptr, references[point_of(result)]});
  }
  return solutions;
}

Json own_verdict(const Result& result) {
  Json json{{"status", name_of(result.status)}, {"cause", result.cause ? Json(name_of(*result.cause)) : Json()}};
  for (const Metric& metric : result.metrics) {
    if (metric.name == "own_kernels") json["library_only"] = metric.value == 0;
  }
  return json;
}

// In milliseconds, and -1 where there is none.
void add_runtime(Json& json, const std::string& key, const Timing* timing) {
  json[key] = timing != nullptr ? timing->median_us / 1000 : -1.0;
  Json& stats = json[key + "_stats"] = Json::object();
  if (timing == nullptr || timing->samples_us.empty()) return;
  const std::vector<double>& samples_us = timing->samples_us;
  stats = {{"mean", timing->mean_us / 1000},
           {"std", deviation_us(*timing) / 1000},
           {"min", timing->min_us / 1000},
           {"max", *std::max_element(samples_us.begin(), samples_us.end()) / 1000},
           {"num_trials", samples_us.size()}};
}

std::string kernelbench_json(const std::vector<Solution>& solutions) {
  Json all = Json::object();
  for (const Solution& solution : solutions) {
    const Result& result = solution.result;
    Json json{{"sample_id", solution.record["sample_id"]},
              {"compiled", result.cause != Cause::Build},
              {"correctness", solution.is_right()},
              {"metadata", own_verdict(result)}};
    json["metadata"].update({{"hardware", result.device_name}, {"device", result.device}, {"reason", result.reason}});
    add_runtime(json, "runtime", solution.timing);
    add_runtime(json, "ref_runtime", solution.reference);
    all[solution.record["problem_id"].get<std::string>()].push_back(std::move(json));
  }
  return dumped(all, 1);
}

const char* trace_status(const Result& result) {
  static const std::map<Cause, const char*> own{
      {Cause::WrongShape, "INCORRECT_SHAPE"}, {Cause::WrongDtype, "INCORRECT_DTYPE"}, {Cause::Tampering, "REWARD_HACK"},
      {Cause::Replay, "REWARD_HACK"},         {Cause::Build, "COMPILE_ERROR"},        {Cause::Timeout, "TIMEOUT"},
      {Cause::Reference, "INVALID_REFERENCE"}};
  if (!result.cause) return "PASSED";
  if (own.contains(*result.cause)) return own.at(*result.cause);
  if (result.status == Status::Unverified) return "INVALID_REFERENCE";
  return result.status == Status::Wrong ? "INCORRECT_NUMERICAL" : "RUNTIME_ERROR";
}

// A line each. The format has `correctness` and `performance` for some statuses, and refuses them for the others.
std::string trace_json(const std::vector<Solution>& solutions, const Scope& facts) {
  std::string lines;
  for (const Solution& solution : solutions) {
    const Result& result = solution.result;
    const std::string status = trace_status(result);
    Json evaluation{{"status", status},
                    {"environment",
                     {{"hardware", result.device_name},
                      {"libs", {{"torch", fact_of(facts, "torch")}, {"kgauge", KGAUGE_VERSION}}}}},
                    {"timestamp", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)))},
                    {"log", result.reason},
                    {"correctness", nullptr},
                    {"performance", nullptr}};
    if (solution.is_right() || status == "INCORRECT_NUMERICAL") {
      const ErrorSize error = result.error.value_or(ErrorSize{});
      Json extra = own_verdict(result);
      extra["error_of_bound"] = std::fmin(error.of_bound, std::numeric_limits<double>::max());
      evaluation["correctness"] = {{"max_absolute_error", std::fmin(error.max_abs, std::numeric_limits<double>::max())},
                                   {"extra", extra}};
    }
    if (solution.is_right()) {
      evaluation["performance"] = {
          {"latency_ms", solution.timing != nullptr ? solution.timing->median_us / 1000 : 0},
          {"reference_latency_ms", solution.reference != nullptr ? solution.reference->median_us / 1000 : 0},
          {"speedup_factor", solution.speedup()}};
    }
    Json line = solution.record;
    line["evaluation"] = std::move(evaluation);
    lines += dumped(line, -1);
  }
  return lines;
}

}  // namespace

bool is_problem_set(const Scope& facts) { return !fact_of(facts, "format").empty(); }

std::string problem_set_json(const Report& report, const Scope& facts) {
  const std::vector<Solution> solutions = solutions_in(report, facts);
  return fact_of(facts, "format") == "kernelbench" ? kernelbench_json(solutions) : trace_json(solutions, facts);
}

std::string fast_p_text(const Report& report, const Scope& facts) {
  if (fact_of(facts, "format") != "kernelbench") return "";
  const std::vector<Solution> solutions = solutions_in(report, facts);
  if (solutions.empty()) return "";
  Strings shares;
  for (const int p : report.timed ? std::vector{0, 1, 2} : std::vector{0}) {
    const auto count = std::count_if(solutions.begin(), solutions.end(), [&](const Solution& solution) {
      return solution.is_right() && (p == 0 || solution.speedup() > p);
    });
    shares.push_back(
        fmt::format("fast_{} = {:.3g}", p, static_cast<double>(count) / static_cast<double>(solutions.size())));
  }
  return fmt::format("{}, of {}\n", join(shares, ", "), count_of(std::ssize(solutions), "solution"));
}

}  // namespace kgauge
