#include "report/offload.h"

#include <algorithm>
#include <map>

namespace kgauge {
namespace {

bool is_dtype_axis(const Scope::value_type& axis) { return std::holds_alternative<DType>(axis.second); }

Scope only_axes(Scope axes, bool dtypes) {
  std::erase_if(axes, [&](const auto& axis) { return is_dtype_axis(axis) != dtypes; });
  return axes;
}

Scope in_f32(Scope axes) {
  for (auto& axis : axes) axis.second = is_dtype_axis(axis) ? Value(DType::F32) : axis.second;
  return axes;
}

// In the order in which their points first appear.
std::vector<const Result*> fastest_at_each_point(const Report& report, Offload side) {
  const std::vector<Standing> all = standings(report);
  std::vector<const Result*> fastest;
  std::map<Strings, size_t> places;
  for (size_t i = 0; i < all.size(); ++i) {
    const Result& result = report.results[i];
    const Timing* timing = shown_timing(result);
    if (result.offload != side || timing == nullptr || timing->median_us <= 0 || all[i].fails_elsewhere) continue;
    const auto [place, added] =
        places.try_emplace({result.benchmark, result.place(), format_scope(result.axes)}, fastest.size());
    if (added) fastest.push_back(&result);
    if (timing->median_us < fastest[place->second]->timing->median_us) fastest[place->second] = &result;
  }
  return fastest;
}

std::optional<size_t> first_of_the_last_wins(const std::vector<OffloadRow>& rows,
                                             double (OffloadRow::*speedup)() const) {
  size_t first = rows.size();
  while (first > 0 && (rows[first - 1].*speedup)() > 1) --first;
  return first < rows.size() ? std::optional(first) : std::nullopt;
}

std::string offload_verdict(const OffloadSeries& series) {
  const auto from = [&](const std::optional<size_t>& row) -> std::string {
    if (!row) return series.rows.size() > 1 ? "still loses at the largest size" : "loses";
    if (*row == 0) return series.rows.size() > 1 ? "wins at every size" : "wins";
    return "wins from " + compact_scope(only_axes(series.rows[*row].device->axes, false));
  };
  return fmt::format("{}{} {}; with the copies it {}", series.dtypes.empty() ? "" : series.dtypes + ": ",
                     series.rows[0].device->place(), from(series.wins_from), from(series.wins_from_with_copies));
}

Strings offload_cells(const OffloadRow& row) {
  const Result& device = *row.device;
  return {compact_scope(device.axes),
          fmt::format("{}{}, {}", row.host->kernel, row.host->axes == device.axes ? "" : " in f32", device.kernel),
          four_digits(row.host->timing->median_us),
          four_digits(device.timing->median_us),
          ratio_text(row.speedup()),
          four_digits(*device.timing->round_trip_us),
          ratio_text(row.speedup_with_copies()),
          device.error ? fmt::format("{:.2g}", device.error->max_abs) : "-",
          device.launches ? std::to_string(*device.launches) : "-"};
}

}  // namespace

std::vector<OffloadSeries> offload_series(const Report& report) {
  const auto is_device_side = [](const Result& result) { return result.offload == Offload::Device; };
  if (std::none_of(report.results.begin(), report.results.end(), is_device_side)) return {};
  std::map<Strings, const Result*> hosts;
  for (const Result* host : fastest_at_each_point(report, Offload::Host))
    hosts[{host->benchmark, format_scope(host->axes)}] = host;
  std::vector<OffloadSeries> all;
  std::map<Strings, size_t> places;
  for (const Result* device : fastest_at_each_point(report, Offload::Device)) {
    auto host = hosts.find({device->benchmark, format_scope(device->axes)});
    if (host == hosts.end()) host = hosts.find({device->benchmark, format_scope(in_f32(device->axes))});
    if (host == hosts.end() || !device->timing->round_trip_us) continue;
    const std::string dtypes = format_scope(only_axes(device->axes, true));
    const auto [place, added] = places.try_emplace({device->benchmark, device->place(), dtypes}, all.size());
    if (added) all.push_back({dtypes});
    all[place->second].rows.push_back({host->second, device});
  }
  for (OffloadSeries& series : all) {
    std::stable_sort(series.rows.begin(), series.rows.end(), [](const OffloadRow& a, const OffloadRow& b) {
      return std::pair(a.device->flops, a.device->bytes) < std::pair(b.device->flops, b.device->bytes);
    });
    series.wins_from = first_of_the_last_wins(series.rows, &OffloadRow::speedup);
    series.wins_from_with_copies = first_of_the_last_wins(series.rows, &OffloadRow::speedup_with_copies);
  }
  return all;
}

std::vector<Table> offload_tables(const Report& report) {
  std::vector<Table> tables;
  for (const OffloadSeries& series : offload_series(report)) {
    const std::string& host = series.rows[0].host->place();
    const Result& first = *series.rows[0].device;
    const std::string title = fmt::format("{}: {} against {}, times in µs", first.benchmark, first.place(), host);
    if (tables.empty() || tables.back().title != title) {
      tables.push_back(
          {title,
           {{"case", "kernels", host, first.place(), "speed-up", "with copies", "speed-up", "max error", "launches"}}});
    }
    for (const OffloadRow& row : series.rows) tables.back().rows.push_back(offload_cells(row));
    tables.back().remarks.push_back(printable_line(offload_verdict(series)));
  }
  return tables;
}

}  // namespace kgauge
