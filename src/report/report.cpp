#include "report/report.h"

#include <algorithm>
#include <map>
#include <set>

namespace kgauge {
namespace {

// Zero if there is none to show, or if the kernel ended within one tick of the timer.
double median_us(const Result* result) {
  const Timing* timing = result != nullptr ? shown_timing(*result) : nullptr;
  return timing != nullptr ? timing->median_us : 0;
}

std::optional<double> per_nanosecond(std::optional<double> amount, const Result& result) {
  if (!amount || median_us(&result) == 0) return std::nullopt;
  return *amount / median_us(&result) / 1000;
}

}  // namespace

std::vector<Standing> standings(const Report& report) {
  const std::vector<Result>& results = report.results;
  const auto variant_key = [](const Result& r) {
    return Strings{r.benchmark, r.kernel, r.place(), format_scope(r.variant)};
  };
  const auto point_key = [](const Result& r, const std::string& kernel) {
    return Strings{r.benchmark, kernel, format_scope(r.axes)};
  };
  const auto device_key = [](const Result& r) { return r.place() + "\n" + r.device_name; };
  std::set<Strings> failed_variants;
  for (const Result& result : results) {
    if (result.status == Status::Wrong || result.status == Status::Crashed) failed_variants.insert(variant_key(result));
  }

  struct Contest {
    size_t entrants = 0;
    const Result* fastest = nullptr;
  };
  std::map<Strings, std::map<std::string, Contest>> contests;  // by point, then by device
  for (const Result& result : results) {
    Contest& contest = contests[point_key(result, result.kernel)][device_key(result)];
    contest.entrants += result.status != Status::Skipped ? 1 : 0;
    if (shown_timing(result) == nullptr || result.cause == Cause::QuickCheck ||
        failed_variants.contains(variant_key(result)))
      continue;
    if (contest.fastest == nullptr || median_us(&result) < median_us(contest.fastest)) contest.fastest = &result;
  }

  std::vector<Standing> all;
  for (const Result& result : results) {
    const Contest& own = contests[point_key(result, result.kernel)][device_key(result)];
    Standing& standing = all.emplace_back(
        Standing{.fastest_variant = own.entrants > 1 && own.fastest == &result && result.status == Status::Ok,
                 .fails_elsewhere = failed_variants.contains(variant_key(result))});
    if (report.baseline.empty() || median_us(&result) == 0 || result.cause == Cause::Differs) continue;
    std::map<std::string, Contest> baselines = contests[point_key(result, report.baseline)];
    std::erase_if(baselines, [](const auto& entry) { return entry.second.entrants == 0; });
    // Shards may have met two models under one name, and those are not compared.
    const bool elsewhere = baselines.size() == 1 && !baselines.begin()->first.starts_with(result.place() + "\n");
    const auto found = elsewhere ? baselines.begin() : baselines.find(device_key(result));
    if (found != baselines.end() && median_us(found->second.fastest) > 0)
      standing.speedup = median_us(found->second.fastest) / median_us(&result);
  }
  return all;
}

int exit_code(const Report& report) {
  const auto any = [&](Status status) {
    return std::any_of(report.results.begin(), report.results.end(),
                       [&](const Result& result) { return result.status == status; });
  };
  if (any(Status::Wrong) || any(Status::Crashed)) return 1;
  // A search expects variants that do not build or fit, as long as it has a winner.
  const bool all_won = std::all_of(report.tunings.begin(), report.tunings.end(),
                                   [](const Tuning& tuning) { return tuning.best.has_value(); });
  if (!report.tunings.empty()) return all_won ? 0 : any(Status::Error) ? 2 : 3;
  if (any(Status::Error)) return 2;
  return any(Status::Ok) || (report.timed && any(Status::Unverified)) ? 0 : 3;
}

std::string report_summary(const Report& report) {
  std::map<Status, int64_t> counts;
  for (const Result& result : report.results) ++counts[result.status];
  Strings parts;
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(status)));
  if (report.not_run > 0) parts.push_back(fmt::format("{} not run (interrupted)", report.not_run));
  return fmt::format("{}{}{}", count_of(static_cast<int64_t>(report.results.size() + report.not_run), "case"),
                     parts.empty() ? "" : ": ", join(parts, ", "));
}

const Timing* shown_timing(const Result& result) {
  return result.timing && !result.failed() ? &*result.timing : nullptr;
}

double reach_us(const Timing& timing) {
  return std::max(timing.median_us - timing.ci_us[0], timing.ci_us[1] - timing.median_us);
}

std::optional<double> gbps(const Result& result) {
  return result.bytes > 0 ? per_nanosecond(result.bytes, result) : std::nullopt;
}

std::optional<double> gflops(const Result& result) { return per_nanosecond(result.flops, result); }

}  // namespace kgauge
