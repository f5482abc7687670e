#include "report/tuning_text.h"

#include <algorithm>
#include <map>

namespace kgauge {
namespace {

std::string outcomes_line(const Tuning& tuning) {
  Strings parts;
  for (const auto& [outcome, count] : tuning.outcomes) parts.push_back(fmt::format("{} {}", count, outcome));
  return fmt::format("searched {} of {}{:.12g} variants in {:.1f} s{}{}", tuning.evaluated,
                     tuning.space_at_most ? "at most " : "", tuning.space, tuning.search_s, parts.empty() ? "" : ": ",
                     join(parts, ", "));
}

std::string winner_line(const Tuning& tuning, bool was_interrupted) {
  if (!tuning.best && was_interrupted) return "no winner: the search was interrupted";
  if (!tuning.best) {
    return tuning.evaluated == 0 ? "no winner: no variant was found that `where` allows; loosen it, or list the values"
                                 : "no winner: no variant passed the full check";
  }
  const std::string time = four_digits(tuning.time_us.value_or(0)) + " µs";
  return fmt::format("best: {}{}{}", tuning.best->empty() ? time : format_scope(*tuning.best) + " at " + time,
                     tuning.tied > 0 ? fmt::format(", in a tie with {}", count_of(tuning.tied, "other")) : "",
                     tuning.verified || tuning.finalists.empty() ? "" : ", and it is unverified");
}

std::string importance_line(const Tuning& tuning) {
  constexpr double kLeastShown = 0.05;
  Strings parts;
  for (const auto& [param, share] : tuning.importance) {
    if (share >= kLeastShown) parts.push_back(fmt::format("{} {:.0f}%", param, 100 * share));
  }
  return parts.empty() ? "" : "what matters, as a share of the ranking: " + join(parts, ", ");
}

Strings finalist_row(const Result& result, const Strings& differing, const Tuning& tuning, int64_t rank) {
  Scope shown = result.variant;
  std::erase_if(shown, [&](const auto& param) { return !differing.empty() && !contains(differing, param.first); });
  const Timing timing = result.timing.value_or(Timing{});
  const double best_us = tuning.time_us.value_or(0);
  const std::optional<double> share = result.roofline ? std::optional(result.roofline->fraction) : std::nullopt;
  return {shown.empty() ? result.kernel : compact_scope(shown),
          name_of(result.status),
          four_digits(timing.median_us),
          timing.median_us > 0 ? fmt::format("{:.1f}%", 100 * reach_us(timing) / timing.median_us) : "",
          share ? fmt::format("{:.0f}%", 100 * *share) : "",
          rank == 0                             ? "best"
          : rank <= tuning.tied || best_us == 0 ? "tie"
                                                : fmt::format("+{:.1f}%", 100 * (timing.median_us / best_us - 1))};
}

}  // namespace

std::vector<Table> tuning_tables(const Report& report) {
  std::map<std::pair<std::string_view, std::string_view>, const Result*> by_id;
  for (const Result& result : report.results) by_id[{result.id, result.device}] = &result;
  std::vector<Table> tables;
  for (const Tuning& tuning : report.tunings) {
    Table& table =
        tables.emplace_back(Table{fmt::format("{} on {} ({})", tuning.id(), tuning.device, tuning.device_name)});
    table.remarks = {winner_line(tuning, report.not_run > 0 && &tuning == &report.tunings.back()),
                     outcomes_line(tuning), importance_line(tuning)};
    std::vector<const Result*> finalists;
    Strings differing;  // the line of the winner has the other params
    for (const std::string& id : tuning.finalists) {
      const auto found = by_id.find({id, tuning.device});
      if (found == by_id.end()) continue;
      for (const auto& param : finalists.emplace_back(found->second)->variant) {
        if (!contains(finalists[0]->variant, param)) add_unique(differing, param.first);
      }
    }
    if (!finalists.empty()) {
      table.rows.push_back({"variant", "status", "median µs", "±95%", "of limit", "behind"});
      table.remarks.push_back(finalists[0]->reason);
      for (const std::string& note : finalists[0]->notes) table.remarks.push_back("note: " + note);
    }
    for (const Result* result : finalists)
      table.rows.push_back(finalist_row(*result, differing, tuning, std::ssize(table.rows) - 1));
    std::erase(table.remarks, "");
    for (std::string& remark : table.remarks) remark = printable_line(remark);
  }
  return tables;
}

Report failures_of_tuning(const Report& report) {
  constexpr int kMostOfOneKind = 2;
  const bool all_won = std::all_of(report.tunings.begin(), report.tunings.end(),
                                   [](const Tuning& tuning) { return tuning.best.has_value(); });
  std::map<Strings, int> shown;
  Report failures;
  for (const Result& result : report.results) {
    const bool is_shown = result.status == Status::Error
                              ? !all_won
                              : result.failed() || result.cause == Cause::CutOff || result.cause == Cause::NoDevice;
    const Strings kind{result.benchmark, result.kernel, name_of(result.cause.value_or(Cause::BadInput))};
    if (is_shown && (result.cause == Cause::NoDevice || ++shown[kind] <= kMostOfOneKind))
      failures.results.push_back(result);
  }
  return failures;
}

}  // namespace kgauge
