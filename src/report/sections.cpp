#include "report/sections.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <span>

#include "report/ceilings.h"

namespace kgauge {
namespace {

// The least common error that the check would have caught.
std::string sensitivity_cell(const Result& result) {
  if (!result.sensitivity || !result.sensitivity->scale) return "-";
  constexpr double kLeastShownPercent = 1e-4;
  const double percent = 100 * (*result.sensitivity->scale - 1);
  return percent < kLeastShownPercent ? "<0.0001%" : percent < 99.5 ? fmt::format("{:.2g}%", percent) : "-";
}

std::string error_cell(const Result& result) {
  if (!result.error) return "-";
  const double share = result.error->of_bound;
  return share == 0     ? "0"
         : share < 0.01 ? "<0.01"
         : share < 100  ? fmt::format("{:.2f}", share)
                        : fmt::format("{:.0e}", share);
}

std::string share_cell(const Roofline& roofline) {
  const double percent = 100 * (roofline.at_most ? std::min(roofline.fraction, 1.0) : roofline.fraction);
  return fmt::format("{}{:.{}f}%{}", roofline.at_most ? "≤" : "", percent, percent < 9.95 ? 1 : 0,
                     roofline.impossible.empty() ? "" : "!");
}

// The costliest first. The JSON has them all, under their whole names.
std::string kernels_text(std::vector<KernelTime> kernels) {
  constexpr size_t kMostNamed = 6;
  std::stable_sort(kernels.begin(), kernels.end(), [](const auto& a, const auto& b) { return a.time_us > b.time_us; });
  Strings parts;
  for (const auto& [name, count, time_us] : std::span(kernels).first(std::min(kernels.size(), kMostNamed))) {
    constexpr size_t kLongestName = 48;
    const std::string shown =
        name.size() > kLongestName ? name.substr(0, std::min(name.find('<'), 2 * kLongestName)) : name;
    parts.push_back(fmt::format("{}{} {}", shown, count > 1 ? fmt::format(" × {}", count) : "", four_digits(time_us)));
  }
  if (kernels.size() > kMostNamed) parts.push_back(fmt::format("and {} more", kernels.size() - kMostNamed));
  return parts.empty() ? "" : ": " + printable_line(join(parts, ", "));
}

bool is_passed_check(const Result& result) { return !result.timed && result.status == Status::Ok; }

// A note is spelt out once, under the first table that has it.
using FootnoteNumbers = std::map<std::string, std::string>;

// The results of one benchmark on one device.
class Section {
 public:
  Section(const Report& report, const std::vector<Standing>& standings, std::vector<size_t> shown,
          const TableStyle& style, FootnoteNumbers& footnote_numbers)
      : report_(report),
        standings_(standings),
        style_(style),
        shown_(std::move(shown)),
        footnote_numbers_(footnote_numbers) {
    // Shapes that are only checked do not count, and say how they differ.
    const Result& first = at(shown_[0]);
    for (const auto& axis : first.axes) {
      const auto has_it = [&](size_t i) { return contains(at(i).axes, axis) || (first.timed && !at(i).timed); };
      if (std::all_of(shown_.begin(), shown_.end(), has_it)) common_.push_back(axis);
    }
    for (const size_t i : shown_) {
      if (const Timing* timing = shown_timing(at(i))) add_unique(methods_, method_of(*timing));
      has_roofs_ |= shown_timing(at(i)) != nullptr && at(i).roofline;
      counts_launches_ |= at(i).launches && (style.verbose || at(i).launches != 1);
      cut_down_ |= contains(at(i).notes, kCutDownNote);
    }
    rank_variants();
  }

  Table table() {
    Table table{title(), {header()}};
    for (const size_t i : shown_) table.rows.push_back(row(i));
    if (style_.within_page && !fits_page(table.rows)) table.rows = under_axes(table.rows);
    if (cut_down_ && footnote_numbers_.try_emplace(kCutDownNote).second) table.remarks.emplace_back(kCutDownNote);
    append(table.remarks, footnotes_);
    append(table.remarks, winners_);
    return table;
  }

 private:
  [[nodiscard]] const Result& at(size_t i) const { return report_.results[i]; }
  [[nodiscard]] bool has_times() const { return !methods_.empty(); }

  // A kernel's variants at one point of the axes are neighbours. The fastest comes first.
  void rank_variants() {
    const auto time_us = [&](size_t i) {
      return shown_timing(at(i)) != nullptr ? at(i).timing->median_us : std::numeric_limits<double>::infinity();
    };
    for (auto first = shown_.begin(), last = first; first != shown_.end(); first = last) {
      const Result& one = at(*first);
      last = std::find_if(first, shown_.end(),
                          [&](size_t i) { return at(i).kernel != one.kernel || at(i).axes != one.axes; });
      std::stable_sort(first, last, [&](size_t a, size_t b) { return time_us(a) < time_us(b); });
      if (last - first < 2 || one.variant.empty() || !std::isfinite(time_us(first[1])) || time_us(*first) <= 0)
        continue;
      for (auto each = first; each != last; ++each) over_best_[*each] = time_us(*each) / time_us(*first);
    }
  }

  static std::string method_of(const Timing& timing) {
    return fmt::format("{}, {} cache{}", timing.timer, timing.cache,
                       timing.sustained_s > 0 ? fmt::format(", sustained for {:g} s", timing.sustained_s) : "");
  }

  [[nodiscard]] std::string title() const {
    std::string text = fmt::format("{} on {}", at(shown_[0]).benchmark, at(shown_[0]).place());
    Strings names;
    for (const size_t i : shown_) add_unique(names, device_name(at(i), report_));
    std::erase(names, "");
    if (!names.empty()) text += " (" + join(names, ", ") + ")";
    if (!common_.empty()) text += ", " + compact_scope(common_);
    return has_times() ? fmt::format("{}: by {}", text, join(methods_, "; ")) : text;
  }

  [[nodiscard]] Strings header() const {
    Strings cells{"case", "status"};
    append(cells, has_times() ? time_header() : Strings{"max error"});
    cells.emplace_back("error/allowed");
    if (!has_times()) cells.emplace_back("would catch");
    if (counts_launches_) cells.emplace_back("launches");
    if (has_times() && !report_.baseline.empty()) cells.emplace_back("speed-up");
    return cells;
  }

  [[nodiscard]] Strings time_header() const {
    Strings cells{"median µs", "±95%"};
    if (style_.verbose) append(cells, {"min", "mean", "p10"});
    if (!over_best_.empty()) cells.emplace_back("vs best");
    append(cells, {"GB/s", "GFLOP/s"});
    if (has_roofs_) append(cells, {style_.verbose ? "least µs" : "limit", "of limit"});
    return cells;
  }

  [[nodiscard]] Strings time_cells(size_t i) const {
    const Result& result = at(i);
    const Timing* timing = shown_timing(result);
    if (timing == nullptr) return {"check"};
    Strings cells{four_digits(timing->median_us),
                  timing->median_us > 0 ? fmt::format("{:.1f}%", 100 * reach_us(*timing) / timing->median_us) : "-"};
    if (style_.verbose)
      append(cells, {four_digits(timing->min_us), four_digits(timing->mean_us), four_digits(timing->p10_us)});
    if (!over_best_.empty()) cells.push_back(over_best_.contains(i) ? ratio_text(over_best_.at(i)) : "");
    for (const std::optional<double>& rate : {gbps(result), gflops(result)})
      cells.push_back(rate ? four_digits(*rate) : "-");
    if (const std::optional<Roofline>& roofline = result.roofline)
      append(cells, {style_.verbose ? four_digits(roofline->bound_us) : roof_text(*roofline), share_cell(*roofline)});
    return cells;
  }

  [[nodiscard]] std::string varying_axes(const Result& result) const {
    Scope varying = result.axes;
    std::erase_if(varying, [&](const auto& entry) { return contains(common_, entry); });
    return compact_scope(varying);
  }

  // For a table that is too wide: each point's axes get a line of their own, above its kernels.
  [[nodiscard]] std::vector<Strings> under_axes(const std::vector<Strings>& rows) const {
    std::vector<Strings> grouped{rows[0]};
    for (size_t n = 0; n < shown_.size(); ++n) {
      const size_t i = shown_[n];
      const std::string axes = varying_axes(at(i));
      Strings cells = rows[n + 1];
      if (!axes.empty() && (n == 0 || axes != varying_axes(at(shown_[n - 1])))) grouped.push_back({axes});
      if (!axes.empty()) cells[0] = " " + cells[0].erase(at(i).kernel.size(), axes.size() + 1);
      grouped.push_back(std::move(cells));
    }
    return grouped;
  }

  std::string footnotes_for(const Result& result) {
    Strings notes = result.notes;
    const Timing* timing = shown_timing(result);
    if (result.status == Status::Unverified || result.status == Status::Skipped)
      notes.insert(notes.begin(), result.reason);
    if (timing != nullptr && !timing->stable)
      notes.emplace_back("unstable: the interval was still too wide when sampling ended; raise --budget or --samples");
    if (timing != nullptr && (result.launches > 1 || !timing->kernels.empty()))
      notes.push_back(fmt::format("the time is the span of the launches, and the device was busy for {} µs of it{}",
                                  four_digits(timing->busy_us), kernels_text(timing->kernels)));
    if (timing != nullptr && result.roofline && !result.roofline->impossible.empty())
      notes.push_back("this time beats physics. Most likely " + result.roofline->impossible);
    if (result.tolerance)
      notes.push_back(
          fmt::format("user-set tolerance: rtol {}, atol {}", result.tolerance->rtol, result.tolerance->atol));
    if (const std::string held_to = describe(result.precision);
        held_to != describe({}) && held_to != describe({"f64", "f64"}) && result.status != Status::Skipped)
      notes.push_back("declared precision " + held_to);
    std::erase(notes, "");
    std::erase(notes, kCutDownNote);
    Strings numbers;
    for (const std::string& note : notes) {
      const auto [place, added] = footnote_numbers_.try_emplace(
          note, std::to_string(footnote_numbers_.size() + 1 - footnote_numbers_.count(kCutDownNote)));
      if (added) footnotes_.push_back(fmt::format("[{}] {}", place->second, note));
      numbers.push_back(place->second);
    }
    return numbers.empty() ? "" : " [" + join(numbers, ",") + "]";
  }

  Strings row(size_t i) {
    const Result& result = at(i);
    Strings words{result.kernel, varying_axes(result), format_scope(result.variant)};
    if (standings_[i].fastest_variant)
      winners_.push_back(printable_line(
          fmt::format("fastest {}{}: {}", words[0], words[1].empty() ? "" : " at " + words[1], words[2])));
    if (!result.pool.empty()) words.push_back("on " + result.device);
    std::erase(words, "");
    Strings cells{join(words, " ") + footnotes_for(result), name_of(result.status)};
    if (result.status == Status::Skipped || result.failed()) return {cells[0], cells[1], ""};
    append(cells,
           has_times() ? time_cells(i) : Strings{result.error ? fmt::format("{:.2g}", result.error->max_abs) : "-"});
    if (has_times()) cells.resize(2 + time_header().size());
    cells.push_back(error_cell(result));
    if (!has_times()) cells.push_back(sensitivity_cell(result));
    if (counts_launches_) cells.push_back(result.launches ? std::to_string(*result.launches) : "-");
    if (has_times() && !report_.baseline.empty())
      cells.push_back(standings_[i].speedup ? ratio_text(*standings_[i].speedup) : "-");
    return cells;
  }

  const Report& report_;
  const std::vector<Standing>& standings_;
  TableStyle style_;
  std::vector<size_t> shown_;
  FootnoteNumbers& footnote_numbers_;
  Scope common_;
  Strings methods_, footnotes_, winners_;
  std::map<size_t, double> over_best_;  // of the variants that are ranked
  bool has_roofs_ = false, counts_launches_ = false, cut_down_ = false;
};

std::string kind_of_skip(const Result& result) {
  if (result.cause == Cause::Excluded) return "excluded by `where`";
  if (result.cause == Cause::DoesNotFit) return "too large for the device";
  return result.cause == Cause::NoDevice ? fmt::format("no {} device", split(result.device, ':')[0]) : "other reasons";
}

// With no results to look at, or with one reason for all, the reasons are given in full.
Strings skipped_lines(const std::vector<Result>& results) {
  constexpr size_t kMostReasons = 8;
  std::map<std::string, int64_t> kinds;
  std::map<std::string, int64_t> reasons;
  int64_t count = 0;
  for (const Result& result : results) {
    if (result.status != Status::Skipped) continue;
    ++count;
    ++kinds[kind_of_skip(result)];
    if (reasons.size() <= kMostReasons) ++reasons[result.reason];
  }
  Strings parts;
  if (count == std::ssize(results) ? reasons.size() <= kMostReasons : reasons.size() <= 1) {
    for (const auto& [reason, cases] : reasons)
      parts.push_back(fmt::format("{} skipped: {}", count_of(cases, "case"), reason));
    return parts;
  }
  for (const auto& [kind, cases] : kinds) parts.push_back(fmt::format("{} ({})", kind, cases));
  return {fmt::format("{} skipped: {}. --verbose lists them", count_of(count, "case"), join(parts, ", "))};
}

}  // namespace

Strings section_key(const Result& result) {
  return {result.benchmark, result.place(), result.pool.empty() ? result.device_name : ""};
}

std::vector<Table> report_tables(const Report& report, const TableStyle& style) {
  const std::vector<Result>& results = report.results;
  const std::vector<Standing> all = standings(report);
  std::vector<std::vector<size_t>> sections;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!style.verbose && (results[i].status == Status::Skipped || is_passed_check(results[i]))) continue;
    if (sections.empty() || section_key(results[i]) != section_key(results[sections.back()[0]]))
      sections.emplace_back();
    sections.back().push_back(i);
  }
  std::stable_partition(sections.begin(), sections.end(), [&](const std::vector<size_t>& section) {
    return std::any_of(section.begin(), section.end(), [&](size_t i) { return results[i].status != Status::Skipped; });
  });
  FootnoteNumbers footnote_numbers;
  std::vector<Table> tables;
  tables.reserve(sections.size());
  for (std::vector<size_t>& section : sections)
    tables.push_back(Section(report, all, std::move(section), style, footnote_numbers).table());
  return tables;
}

Strings unlisted_lines(const Report& report) {
  Strings lines = skipped_lines(report.results);
  if (const auto checks = std::count_if(report.results.begin(), report.results.end(), is_passed_check); checks > 0)
    lines.insert(lines.begin(), fmt::format("{} of [check] shapes passed", count_of(checks, "case")));
  return lines;
}

}  // namespace kgauge
