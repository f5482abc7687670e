#include "report/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/comparison_text.h"
#include "report/offload.h"

namespace kgauge {
namespace {

template <typename T>
Json json_of(const T& value) {
  Json json;
  Archive archive = Archive::writer(json);
  visitor_of(value)(archive);
  return json;
}

template <typename Document>
Json heading_json(const Document& document) {
  Json json;
  Archive archive = Archive::writer(json);
  heading_fields(archive, const_cast<Document&>(document));  // writing changes nothing
  return json;
}

Json machine_json(const std::vector<DeviceInfo>& devices) {
  return {{"schema", kSchema}, {"machine", json_of(this_machine(devices))}};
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
  for (const char* key : {"fingerprint", "reference_digest", "code_digest", "checksum", "tensors"}) json.erase(key);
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

// With what follows from its own figures, and from the results beside it.
Json result_json(Result result, const Standing& standing, const Report& report) {
  if (shown_timing(result) == nullptr) result.timing.reset(), result.roofline.reset();
  if (result.status != Status::Wrong) result.wrong_map.reset();
  result.device_name = device_name(result, report);
  Json json = json_of(result);
  json["gflops"] = json_of(gflops(result));
  json["gbps"] = json_of(gbps(result));
  json["speedup"] = json_of(standing.speedup);
  json["fastest_variant"] = standing.fastest_variant;
  return json;
}

}  // namespace

std::string comparison_json(const Comparison& comparison, JsonFor reader) {
  Json json = heading_json(comparison);
  json.update(Json{{"pairing", pairings_of(comparison)},
                   {"blocked", exit_code(comparison) == 1},
                   {"summary", comparison_summary(comparison)},
                   {"cases", json_of(comparison.pairs)}});
  return dumped(json, reader == JsonFor::Page ? -1 : 1);
}

std::string report_json(const Report& report, JsonFor reader) {
  Json json = heading_json(report);
  json.update(Json{{"offload", Json::array()}, {"cases", Json::array()}});
  for (const OffloadSeries& series : offload_series(report)) json["offload"].push_back(offload_json(series));
  const std::vector<Standing> all = standings(report);
  for (size_t i = 0; i < all.size(); ++i) {
    Json entry = result_json(report.results[i], all[i], report);
    if (reader == JsonFor::Page) thin_for_page(entry);
    json["cases"].push_back(std::move(entry));
  }
  return dumped(json, reader == JsonFor::Page ? -1 : 1);
}

std::string ceilings_json(const std::vector<CeilingsReport>& reports) {
  Json json{{"schema", kSchema}, {"ceilings", Json::array()}};
  for (const auto& [ceilings, bound] : reports) {
    Json entry = json_of(ceilings);
    entry["roofline"] = json_of(bound);
    // There is no time to set against it.
    if (bound) {
      for (const char* key : {"fraction", "at_most", "beats_physics"}) entry["roofline"].erase(key);
    }
    json["ceilings"].push_back(std::move(entry));
  }
  return dumped(json, 1);
}

std::string cases_json(const std::vector<Case>& cases, const std::vector<Exclusion>& exclusions,
                       const std::vector<DeviceInfo>& devices) {
  Json json = machine_json(devices);
  json.update(Json{{"excluded", json_of(exclusions)}, {"cases", Json::array()}});
  for (const Case& c : cases) {
    Json entry = json_of<CaseName>(c);
    Result known = result_for(c, c.refusal);
    Archive archive = Archive::writer(entry);
    archive.derived("status", c.refusal ? std::optional(Status::Skipped) : std::nullopt);
    archive.all("cause, reason", known.cause, known.reason);
    archive.count("flops", known.flops);
    archive.count("bytes", known.bytes);
    archive.unless_default("at_most", known.at_most);
    archive("notes", known.notes);
    json["cases"].push_back(std::move(entry));
  }
  return dumped(json, 1);
}

std::string devices_json(const std::vector<DeviceInfo>& devices,
                         const std::vector<std::pair<std::string, std::string>>& absent) {
  Json json = machine_json(devices);
  json["absent"] = Json::object();
  for (const auto& [backend, why] : absent) json["absent"][backend] = why;
  return dumped(json, 1);
}

}  // namespace kgauge
