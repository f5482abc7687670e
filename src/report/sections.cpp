#include "report/sections.h"

#include <algorithm>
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

// The results of one benchmark on one device.
class Section {
 public:
  Section(const Report& report, const std::vector<Standing>& standings, size_t first, size_t last)
      : report_(report), standings_(standings), first_(first), last_(last) {
    // Shapes that are only checked do not count, and say how they differ.
    const bool any_timed = at(first).timed;
    for (const auto& axis : at(first).axes) {
      bool same = true;
      for (size_t i = first; i < last; ++i) same &= contains(at(i).axes, axis) || (any_timed && !at(i).timed);
      if (same) common_.push_back(axis);
    }
    for (size_t i = first; i < last; ++i) {
      if (const Timing* timing = shown_timing(at(i))) add_unique(methods_, method_of(*timing));
      if (shown_timing(at(i)) != nullptr && at(i).roofline) add_unique(roofs_, roof_text(*at(i).roofline));
      counts_launches_ |= at(i).launches.has_value();
      cut_down_ |= contains(at(i).notes, kCutDownNote);
    }
  }

  Table table(bool within_page) {
    bool one_reason = true;
    for (size_t i = first_; i < last_; ++i)
      one_reason &= at(i).status == Status::Skipped && at(i).reason == at(first_).reason;
    if (one_reason)
      return {fmt::format("{} on {}: {} skipped, {}", at(first_).benchmark, at(first_).place(),
                          count_of(static_cast<int64_t>(last_ - first_), "case"), at(first_).reason)};
    Table table{title(), {header()}};
    const Strings left_out = sum_up_excluded();
    for (const size_t i : shown_) table.rows.push_back(row(i));
    if (within_page && !fits_page(table.rows)) table.rows = under_axes(table.rows);
    if (!roofs_.empty()) table.remarks.push_back("roofs: " + join(roofs_, ", "));
    if (cut_down_) table.remarks.emplace_back(kCutDownNote);
    append(table.remarks, left_out);
    append(table.remarks, footnotes_);
    append(table.remarks, winners_);
    return table;
  }

 private:
  [[nodiscard]] const Result& at(size_t i) const { return report_.results[i]; }
  [[nodiscard]] bool has_times() const { return !methods_.empty(); }

  // Chooses the rows. Where `where` leaves out many variants of a kernel, they get one line between them.
  Strings sum_up_excluded() {
    constexpr int64_t kMostListed = 16;
    std::map<Strings, int64_t> counts;
    for (size_t i = first_; i < last_; ++i)
      counts[{at(i).kernel, at(i).reason}] += at(i).cause == Cause::Excluded ? 1 : 0;
    for (size_t i = first_; i < last_; ++i) {
      if (counts[{at(i).kernel, at(i).reason}] <= kMostListed) shown_.push_back(i);
    }
    Strings lines;
    for (const auto& [key, count] : counts) {
      if (count > kMostListed)
        lines.push_back(printable_line(fmt::format("{}: {} cases skipped, {}", key[0], count, key[1])));
    }
    return lines;
  }

  static std::string method_of(const Timing& timing) {
    return fmt::format("{}, {} cache{}", timing.timer, timing.cache,
                       timing.sustained_s > 0 ? fmt::format(", sustained for {:g} s", timing.sustained_s) : "");
  }

  [[nodiscard]] std::string title() const {
    std::string text = fmt::format("{} on {}", at(first_).benchmark, at(first_).place());
    Strings names;
    for (size_t i = first_; i < last_; ++i) add_unique(names, device_name(at(i), report_));
    std::erase(names, "");
    if (!names.empty()) text += " (" + join(names, ", ") + ")";
    if (!common_.empty()) text += ", " + compact_scope(common_);
    return has_times() ? fmt::format("{}: times in µs, by {}", text, join(methods_, "; ")) : text;
  }

  [[nodiscard]] Strings header() const {
    if (!has_times()) return {"case", "status", "max error", "error/bound", "sees", "launches"};
    Strings cells{"case", "status", "median", "min", "mean", "p10", "±95%", "GB/s", "GFLOP/s"};
    if (!roofs_.empty()) append(cells, {"bound", "least", "roof"});
    cells.emplace_back("error");
    if (counts_launches_) cells.emplace_back("launches");
    if (!report_.baseline.empty()) cells.emplace_back("speed-up");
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
      const auto [place, added] = footnote_numbers_.try_emplace(note, std::to_string(footnotes_.size() + 1));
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
    const std::string launches = result.launches ? std::to_string(*result.launches) : "-";
    if (!has_times())
      return {cells[0],
              cells[1],
              result.error ? fmt::format("{:.2g}", result.error->max_abs) : "-",
              error_cell(result),
              sensitivity_cell(result),
              launches};
    if (const Timing* timing = shown_timing(result)) {
      for (const double time_us : {timing->median_us, timing->min_us, timing->mean_us, timing->p10_us})
        cells.push_back(four_digits(time_us));
      cells.push_back(timing->median_us > 0 ? fmt::format("{:.1f}%", 100 * reach_us(*timing) / timing->median_us)
                                            : "-");
      for (const std::optional<double>& rate : {gbps(result), gflops(result)})
        cells.push_back(rate ? four_digits(*rate) : "-");
    } else {
      append(cells, {"check", "", "", "", "", "", ""});
    }
    if (const std::optional<Roofline>& roofline = result.roofline; roofline && shown_timing(result) != nullptr) {
      append(cells, {roofline->bound, four_digits(roofline->bound_us), share_cell(*roofline)});
    } else if (!roofs_.empty()) {
      append(cells, {"", "", ""});
    }
    cells.push_back(error_cell(result));
    if (counts_launches_) cells.push_back(launches);
    if (!report_.baseline.empty()) cells.push_back(standings_[i].speedup ? ratio_text(*standings_[i].speedup) : "-");
    return cells;
  }

  const Report& report_;
  const std::vector<Standing>& standings_;
  size_t first_, last_;
  std::vector<size_t> shown_;
  Scope common_;
  Strings methods_, roofs_, footnotes_, winners_;
  std::map<std::string, std::string> footnote_numbers_;
  bool counts_launches_ = false, cut_down_ = false;
};

}  // namespace

Strings section_key(const Result& result) {
  return {result.benchmark, result.place(), result.pool.empty() ? result.device_name : ""};
}

std::vector<Table> report_tables(const Report& report, bool within_page) {
  const std::vector<Result>& results = report.results;
  const std::vector<Standing> all = standings(report);
  std::vector<Table> tables;
  for (size_t first = 0, last = 0; first < results.size(); first = last) {
    for (const Strings key = section_key(results[first]); last < results.size() && section_key(results[last]) == key;)
      ++last;
    tables.push_back(Section(report, all, first, last).table(within_page));
  }
  return tables;
}

}  // namespace kgauge
