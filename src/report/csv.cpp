#include "report/csv.h"

#include <cmath>

#include "report/columns.h"
#include "report/comparison_text.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

// Always quoted, because some locales split at semicolons. A spreadsheet takes a formula even from a quoted cell,
// unless an apostrophe comes first.
std::string csv_text(const std::string& text) {
  const std::string shown = printable(text);
  const size_t first = shown.find_first_not_of(" \n");
  const bool formula = first != std::string::npos && has_text("=+-@", shown.substr(first, 1));
  return shown.empty() ? "" : fmt::format("\"{}{}\"", formula ? "'" : "", replace_all(shown, "\"", "\"\""));
}

std::string csv_number(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{}", *number) : "";
}

std::string csv_value(const Value* value) {
  if (value == nullptr) return "";
  const auto* real = std::get_if<double>(value);
  const bool number = std::holds_alternative<int64_t>(*value) || (real != nullptr && std::isfinite(*real));
  return number ? format_value(*value) : csv_text(format_value(*value));
}

// A row's cells by their columns. Every row has the same columns, so any one gives the header.
using CsvRow = std::vector<std::pair<std::string, std::string>>;

std::string csv_line(const CsvRow& row, std::string CsvRow::value_type::*part) {
  std::string line;
  for (const auto& cell : row) line += cell.*part + (&cell == &row.back() ? "\r\n" : ",");
  return line;
}
std::string csv_header(const CsvRow& row) { return csv_line(row, &CsvRow::value_type::first); }
std::string csv_cells(const CsvRow& row) { return csv_line(row, &CsvRow::value_type::second); }

CsvRow result_row(const Result& result, const Standing& standing, const Report& report, const Strings& params,
                  const std::vector<Metric>& metrics) {
  const Timing* shown = shown_timing(result);
  const Timing none;
  const Timing& timing = shown != nullptr ? *shown : none;
  const Roofline roofline = shown != nullptr ? result.roofline.value_or(Roofline{}) : Roofline{};
  const auto timed = [&](double figure) { return shown != nullptr ? csv_number(figure) : ""; };
  const auto bounded = [&](double figure) { return roofline.bound.empty() ? "" : csv_number(figure); };
  CsvRow row{{"id", csv_text(result.id)},
             {"benchmark", csv_text(result.benchmark)},
             {"kernel", csv_text(result.kernel)},
             {"device", csv_text(result.device)},
             {"device_name", csv_text(device_name(result, report))},
             {"status", name_of(result.status)},
             {"median_us", timed(timing.median_us)},
             {"mean_us", timed(timing.mean_us)},
             {"min_us", timed(timing.min_us)},
             {"p10_us", timed(timing.p10_us)},
             {"ci_low_us", timed(timing.ci_us[0])},
             {"ci_high_us", timed(timing.ci_us[1])},
             {"samples", timed(static_cast<double>(timing.samples_us.size()))},
             {"unstable", shown != nullptr ? format_value(!timing.stable) : ""},
             {"flops", csv_number(result.flops)},
             {"bytes", csv_number(result.bytes)},
             {"gflops", csv_number(gflops(result))},
             {"gbps", csv_number(gbps(result))},
             {"bound", csv_text(roofline.bound)},
             {"bound_us", bounded(roofline.bound_us)},
             {"fraction", bounded(roofline.fraction)},
             {"speedup", csv_number(standing.speedup)},
             {"max_abs_error", result.error ? csv_number(result.error->max_abs) : ""},
             {"error_of_bound", result.error ? csv_number(result.error->of_bound) : ""},
             {"launches", csv_number(result.launches)},
             {"timer", csv_text(timing.timer)},
             {"cache", csv_text(timing.cache)},
             {"reason", csv_text(result.full_reason())},
             {"notes", csv_text(join(result.notes, "; "))}};
  for (const std::string& name : params) {
    const Value* axis = find_value(result.axes, name);
    row.emplace_back(csv_text("params." + name), csv_value(axis != nullptr ? axis : find_value(result.variant, name)));
  }
  row.emplace_back("cause", result.cause ? name_of(*result.cause) : "");
  Strings blind_to;
  const Sensitivity sensitivity = result.sensitivity.value_or(Sensitivity{});
  for (const Fault fault : sensitivity.blind_to) blind_to.push_back(name_of(fault));
  append(row, {{"sensitivity", csv_number(sensitivity.scale)},
               {"blind_to", csv_text(join(blind_to, " "))},
               {"host_us", shown != nullptr ? csv_number(timing.host_us) : ""},
               {"fraction_at_most", roofline.bound.empty() ? "" : format_value(roofline.at_most)}});
  for (const Metric& column : metrics) {
    const auto own = std::find_if(result.metrics.begin(), result.metrics.end(),
                                  [&](const Metric& metric) { return metric.name == column.name; });
    row.emplace_back(csv_text(fmt::format("metrics.{}{}{}", column.name, column.unit.empty() ? "" : "_", column.unit)),
                     own != result.metrics.end() ? csv_number(own->value) : "");
  }
  return row;
}

CsvRow pair_row(const Pair& pair) {
  const auto time = [](const Side& side) { return side.times_us.empty() ? "" : csv_number(median_of(side.times_us)); };
  const Change change = pair.change.value_or(Change{NAN, NAN, NAN});
  const bool has_interval = pair.smallest_detectable().has_value();
  return {{"id", csv_text(pair.id)},
          {"device", csv_text(pair.device)},
          {"verdict", pair.verdict ? name_of(*pair.verdict) : ""},
          {"blocks", format_value(pair.blocks)},
          {"base_us", time(pair.base)},
          {"head_us", time(pair.head)},
          {"delta", csv_number(std::expm1(change.estimate))},
          {"ci_low", has_interval ? csv_number(std::expm1(change.low)) : ""},
          {"ci_high", has_interval ? csv_number(std::expm1(change.high)) : ""},
          {"trials", pair.change ? std::to_string(pair.trials()) : "0"},
          {"pairing", name_of(pair.pairing)},
          {"base_variant", csv_text(pair.base.variant)},
          {"head_variant", csv_text(pair.head.variant)},
          {"reason", csv_text(pair.reason)},
          {"notes", csv_text(join(pair.notes, "; "))}};
}

}  // namespace

std::string report_csv(const Report& report) {
  // As many as one kernel may have. The ids hold any others.
  constexpr size_t kMostParams = 256;
  Strings params;
  std::vector<Metric> metrics;
  for (const Result& result : report.results) {
    for (size_t i = 0; i < result.metrics.size() && metrics.size() < kMostParams; ++i)
      add_unique_by(metrics, result.metrics[i], &Metric::name);
    for (const Scope* scope : {&result.axes, &result.variant}) {
      for (size_t i = 0; i < scope->size() && params.size() < kMostParams; ++i) add_unique(params, (*scope)[i].first);
    }
  }
  std::string out = csv_header(result_row({}, {}, report, params, metrics));
  const std::vector<Standing> all = standings(report);
  for (size_t i = 0; i < all.size(); ++i)
    out += csv_cells(result_row(report.results[i], all[i], report, params, metrics));
  return out;
}

std::string comparison_csv(const Comparison& comparison) {
  std::string out = csv_header(pair_row({}));
  for (const Pair& pair : comparison.pairs) out += csv_cells(pair_row(pair));
  return out;
}

}  // namespace kgauge
