#include "report/json.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/offload.h"
#include "report/verdicts.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Counts are written as integers.
Json amount(const std::optional<double>& value) {
  return value && *value == std::floor(*value) && *value < 0x1p63 ? Json(static_cast<int64_t>(*value)) : or_null(value);
}

// Compilers' messages may hold bytes that are not UTF-8.
std::string dumped(const Json& json, int indent = 1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json name_json(const CaseName& name) {
  Json params = Json::object();
  for (const Scope* scope : {&name.axes, &name.variant}) {
    for (const auto& [key, value] : *scope) {
      params[key] = std::visit(
          [](const auto& held) -> Json {
            if constexpr (std::is_same_v<decltype(held), const DType&>)
              return dtype_name(held);
            else
              return held;
          },
          value);
      // JSON has no infinity.
      if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real))
        params[key] = format_value(value);
    }
  }
  return {{"id", name.id},
          {"benchmark", name.benchmark},
          {"kernel", name.kernel},
          {"params", params},
          {"axes", names_in(name.axes)},
          {"device", name.device},
          {"check_shape", !name.timed}};
}

Json device_json(const DeviceInfo& device) {
  return {{"id", device.id},
          {"name", device.name},
          {"driver", device.driver},
          {"gpu", device.is_gpu},
          {"units", device.units},
          {"threads_per_unit", device.threads_per_unit},
          {"memory_bytes", device.memory_bytes},
          {"cache_bytes", device.cache_bytes}};
}

Json machine_json(const Machine& machine) {
  Json json{{"kgauge", machine.version}, {"date", machine.date}, {"os", machine.os}, {"devices", Json::array()}};
  for (const DeviceInfo& device : machine.devices) json["devices"].push_back(device_json(device));
  return json;
}

// What a run and a comparison both start with.
template <typename Document>
Json heading_json(const Document& document) {
  Machine all = document.machines.empty() ? this_machine({}) : document.machines[0];
  all.devices = document.devices;
  Json json{{"schema", kSchema}, {"machine", machine_json(all)}};
  for (size_t i = 0; document.machines.size() > 1 && i < document.machines.size(); ++i)
    json["machines"].push_back(machine_json(document.machines[i]));
  if (const std::optional<Shard>& shard = document.shard) {
    json["shard"] = {
        {"index", shard->index}, {"count", shard->count}, {"suite", shard->suite}, {"positions", shard->positions}};
  }
  return json;
}

Json map_json(const WrongMap& map) {
  return {
      {"tensor", map.tensor}, {"shape", map.shape}, {"cell", {map.cell_rows, map.cell_columns}}, {"cells", map.cells}};
}

// A chart shows no more samples than this, and no more than five digits of each.
void thin_for_page(Json& json) {
  constexpr size_t kMostShown = 200;
  Json& samples = json["samples_us"];
  const size_t count = samples.size();
  const size_t step = (count + kMostShown - 1) / kMostShown;
  Json shown = Json::array();
  for (size_t i = 0; i < count; i += step) {
    const double time_us = samples[i];
    const double scale = time_us > 0 ? std::pow(10, std::max(4 - std::floor(std::log10(time_us)), 0.0)) : 1;
    shown.push_back(std::round(time_us * scale) / scale);
  }
  samples = std::move(shown);
  json["sample_count"] = count;
  json["sample_step"] = step;
  for (const char* key : {"fingerprint", "reference_digest"}) json.erase(key);
}

void add_timing(Json& json, const Timing& timing) {
  const auto known = [](int mhz) { return mhz > 0 ? Json(mhz) : Json(); };
  json["time_us"] = {{"median", timing.median_us},
                     {"mean", timing.mean_us},
                     {"min", timing.min_us},
                     {"p10", timing.p10_us},
                     {"ci", timing.ci_us}};
  json["samples_us"] = timing.samples_us;
  json["span_us"] = timing.median_us;
  json["busy_us"] = timing.busy_us;
  json["with_copies_us"] = or_null(timing.round_trip_us);
  json["unstable"] = !timing.stable;
  json["method"] = {{"timer", timing.timer},
                    {"cache", timing.cache},
                    {"cold_by", timing.method},
                    {"copies", timing.copies},
                    {"batch", timing.batch},
                    {"warmup", timing.warmup},
                    {"sustained_s", timing.sustained_s},
                    {"sampling_ms", timing.sampling_ms}};
  json["clocks"] = {{"core_mhz", known(timing.clocks.core_mhz)},
                    {"memory_mhz", known(timing.clocks.memory_mhz)},
                    {"throttling", timing.clocks.throttling_known ? Json(timing.clocks.throttling) : Json()}};
}

Json bound_json(const Roofline& roofline) {
  return {{"bound", roofline.bound}, {"bound_us", roofline.bound_us}, {"roof", roofline.roof}, {"peak", roofline.peak}};
}

Json device_ceilings_json(const Ceilings& ceilings) {
  const auto measured = [&](double figure) { return ceilings.nominal ? Json() : Json(figure); };
  Json json{{"device", ceilings.device},
            {"name", ceilings.name},
            {"nominal", ceilings.nominal},
            {"source", ceilings.source},
            {"probing_s", ceilings.probing_s},
            {"dram_gbps", ceilings.dram_gbps},
            {"read_gbps", measured(ceilings.read_gbps)},
            {"write_gbps", measured(ceilings.write_gbps)},
            {"copy_gbps", measured(ceilings.copy_gbps)},
            {"cache_gbps", or_null(last_level_gbps(ceilings))},
            {"caches", Json::array()},
            {"launch_us", measured(ceilings.launch_us)},
            {"gflops", Json::object()}};
  for (const CacheRoof& cache : ceilings.caches)
    json["caches"].push_back({{"bytes", amount(cache.size_bytes)}, {"gbps", cache.gbps}});
  for (const UnitRoof& roof : ceilings.units) json["gflops"][roof.unit] = roof.gflops;
  return json;
}

Json offload_json(const OffloadSeries& series) {
  const auto id_at = [&](const std::optional<size_t>& row) {
    return row ? Json(series.rows[*row].device->id) : Json();
  };
  Json json{{"benchmark", series.rows[0].device->benchmark},
            {"device", series.rows[0].device->place()},
            {"dtypes", series.dtypes},
            {"wins_from", id_at(series.wins_from)},
            {"wins_from_with_copies", id_at(series.wins_from_with_copies)},
            {"rows", Json::array()}};
  for (const OffloadRow& row : series.rows) {
    json["rows"].push_back({{"id", row.device->id},
                            {"cpu_id", row.host->id},
                            {"speedup", row.speedup()},
                            {"speedup_with_copies", row.speedup_with_copies()}});
  }
  return json;
}

Json result_json(const Result& result, const Standing& standing) {
  Json json = name_json(result);
  json.update(Json{{"status", status_name(result.status)},
                   {"reason", result.full_reason()},
                   {"notes", result.notes},
                   {"time_us", nullptr},
                   {"samples_us", Json::array()},
                   {"flops", amount(result.flops)},
                   {"bytes", amount(result.bytes)},
                   {"gflops", or_null(gflops(result))},
                   {"gbps", or_null(gbps(result))},
                   {"launches", or_null(result.launches)},
                   {"error", nullptr},
                   {"roofline", nullptr},
                   {"speedup", or_null(standing.speedup)},
                   {"fastest_variant", standing.fastest_variant},
                   {"precision", result.precision.arithmetic},
                   {"accumulate", result.precision.accumulate},
                   {"tolerance", nullptr},
                   {"fill", result.fill},
                   {"seed", result.seed},
                   {"checks", result.checks},
                   {"reference_digest", result.outputs.empty() ? Json() : Json(reference_digest(result))},
                   {"verify_ms", result.verify_ms},
                   {"device_name", result.device_name}});
  if (!result.pool.empty()) json["pool"] = result.pool;
  if (result.offload != Offload::No) json["offload"] = result.offload == Offload::Host ? "host" : "device";
  if (result.wrong_map && result.status == Status::Wrong) json["wrong_map"] = map_json(*result.wrong_map);
  if (!result.fingerprint.empty()) json["fingerprint"] = result.fingerprint;
  // JSON has no infinity, which is the error of a NaN. The largest number keeps comparisons right.
  const auto finite = [](double x) { return std::fmin(x, std::numeric_limits<double>::max()); };
  if (result.error)
    json["error"] = {{"max_abs", finite(result.error->max_abs)}, {"of_bound", finite(result.error->of_bound)}};
  if (result.tolerance) json["tolerance"] = {{"rtol", result.tolerance->rtol}, {"atol", result.tolerance->atol}};
  if (const Timing* timing = shown_timing(result)) add_timing(json, *timing);
  if (const std::optional<Roofline>& roofline = result.roofline; roofline && shown_timing(result) != nullptr) {
    json["roofline"] = bound_json(*roofline);
    json["roofline"]["fraction"] = roofline->fraction;
    json["roofline"]["beats_physics"] = roofline->impossible.empty() ? Json() : Json(roofline->impossible);
  }
  return json;
}

Json side_json(const Side& side) {
  return {{"state", state_name(side.state)},
          {"variant", side.variant},
          {"time_us", side.times_us.empty() ? Json() : Json(median_of(side.times_us))},
          {"times_us", side.times_us}};
}

Json pair_json(const Pair& pair) {
  const std::optional<Change>& change = pair.change;
  const std::optional<double> detectable = pair.smallest_detectable();
  return {{"id", pair.id},
          {"device", pair.device.empty() ? Json() : Json(pair.device)},
          {"verdict", pair.verdict ? Json(verdict_name(*pair.verdict)) : Json()},
          {"blocks", pair.blocks},
          {"reason", pair.reason},
          {"notes", pair.notes},
          {"delta", change ? Json(std::expm1(change->estimate)) : Json()},
          {"ci", detectable ? Json::array({std::expm1(change->low), std::expm1(change->high)}) : Json()},
          {"smallest_detectable", or_null(detectable)},
          {"trials", change ? pair.trials() : 0},
          {"pairing", pairing_name(pair.pairing)},
          {"base", side_json(pair.base)},
          {"head", side_json(pair.head)}};
}

}  // namespace

Machine this_machine(std::vector<DeviceInfo> devices) {
  utsname system{};
  ::uname(&system);
  return {KGAUGE_VERSION, fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
          fmt::format("{} {} {}", system.sysname, system.release, system.machine), std::move(devices)};
}

std::string comparison_json(const Comparison& comparison, JsonFor reader) {
  Json json = heading_json(comparison);
  json.update(Json{{"base", comparison.base},
                   {"head", comparison.head},
                   {"threshold", comparison.options.threshold},
                   {"pairing", pairings_of(comparison)},
                   {"blocked", exit_code(comparison) == 1},
                   {"summary", comparison_summary(comparison)},
                   {"warnings", comparison.warnings},
                   {"cases", Json::array()}});
  for (const Pair& pair : comparison.pairs) json["cases"].push_back(pair_json(pair));
  return dumped(json, reader == JsonFor::Page ? -1 : 1);
}

std::string report_json(const Report& report, JsonFor reader) {
  Json json = heading_json(report);
  if (!report.pairing.empty()) json["pairing"] = report.pairing;
  json.update(Json{{"timed", report.timed},
                   {"baseline", report.baseline.empty() ? Json() : Json(report.baseline)},
                   {"not_run", report.not_run},
                   {"ceilings", Json::array()},
                   {"offload", Json::array()},
                   {"cases", Json::array()}});
  for (const Ceilings& ceilings : report.ceilings) json["ceilings"].push_back(device_ceilings_json(ceilings));
  for (const OffloadSeries& series : offload_series(report)) json["offload"].push_back(offload_json(series));
  const std::vector<Standing> all = standings(report);
  for (size_t i = 0; i < all.size(); ++i) {
    Json entry = result_json(report.results[i], all[i]);
    entry["device_name"] = device_name(report.results[i], report);
    if (reader == JsonFor::Page) thin_for_page(entry);
    json["cases"].push_back(std::move(entry));
  }
  return dumped(json, reader == JsonFor::Page ? -1 : 1);
}

std::string result_line(const Result& result) { return dumped(result_json(result, {}), -1); }

std::string ceilings_json(const std::vector<CeilingsReport>& reports) {
  Json json{{"schema", kSchema}, {"ceilings", Json::array()}};
  for (const auto& [ceilings, bound] : reports) {
    json["ceilings"].push_back(device_ceilings_json(ceilings));
    json["ceilings"].back()["roofline"] = bound ? bound_json(*bound) : Json();
  }
  return dumped(json);
}

std::string cases_json(const std::vector<Case>& cases, const std::vector<DeviceInfo>& devices) {
  Json json{{"schema", kSchema}, {"machine", machine_json(this_machine(devices))}, {"cases", Json::array()}};
  for (const Case& c : cases) {
    Json entry = name_json(c);
    entry.update(Json{{"status", c.skip_reason.empty() ? Json() : Json("skipped")},
                      {"reason", c.skip_reason},
                      {"flops", amount(c.flops)},
                      {"bytes", amount(c.bytes)}});
    json["cases"].push_back(std::move(entry));
  }
  return dumped(json);
}

std::string devices_json(const std::vector<DeviceInfo>& devices,
                         const std::vector<std::pair<std::string, std::string>>& absent) {
  Json json{{"schema", kSchema}, {"machine", machine_json(this_machine(devices))}, {"absent", Json::object()}};
  for (const auto& [backend, why] : absent) json["absent"][backend] = why;
  return dumped(json);
}

}  // namespace kgauge
