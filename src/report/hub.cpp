#include "report/hub.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace kgauge {
namespace {

using HubJson = nlohmann::ordered_json;

// Between the two nearest, as NumPy does.
double interpolated_quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - static_cast<double>(below));
}

HubJson hub_timing(const Timing& timing) {
  std::vector<double> times_ms;
  for (const double time_us : timing.samples_us) times_ms.push_back(time_us / 1000);
  std::sort(times_ms.begin(), times_ms.end());
  const double q1 = interpolated_quantile(times_ms, 0.25);
  const double q3 = interpolated_quantile(times_ms, 0.75);
  const double reach = 1.5 * (q3 - q1);
  return {{"mean_ms", timing.mean_us / 1000},
          {"std_ms", deviation_us(timing) / 1000},
          {"min_ms", times_ms.front()},
          {"max_ms", times_ms.back()},
          {"q1_ms", q1},
          {"q3_ms", q3},
          {"iqr_ms", q3 - q1},
          {"outliers",
           std::count_if(times_ms.begin(), times_ms.end(), [&](double t) { return t < q1 - reach || t > q3 + reach; })},
          {"iterations", times_ms.size()}};
}

}  // namespace

std::string hub_json(const Report& report, const Scope& facts) {
  const auto fact = [&](const char* name) {
    const Value* value = find_value(facts, name);
    return value != nullptr ? format_value(*value) : "N/A";
  };
  HubJson json{{"results", HubJson::array()}};
  for (const Result& result : report.results) {
    if (result.kernel == kReferenceKernel || !result.timed || result.status == Status::Skipped) continue;
    const Timing* timing = shown_timing(result);
    json["results"].push_back(
        {{"workload", result.axes.empty() && result.variant.empty() ? result.benchmark : result.id},
         {"timingResults", timing != nullptr ? hub_timing(*timing) : HubJson()},
         {"verified", result.status == Status::Unverified ? HubJson() : HubJson(result.status == Status::Ok)}});
  }
  for (const char* name : {"gpu", "backend", "pytorchVersion", "os", "cpu"}) json["machineInfo"][name] = fact(name);
  for (const char* name : {"kernelCommitSha", "benchmarkScriptPath", "benchmarkScriptSha"}) json[name] = fact(name);
  return json.dump(1, ' ', false, HubJson::error_handler_t::replace) + "\n";
}

}  // namespace kgauge
