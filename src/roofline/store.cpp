#include "roofline/store.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/cache.h"
#include "base/embedded.h"
#include "base/error.h"

namespace kgauge {

namespace {

Path ceilings_file(const std::string& key) { return cache_folder() / "ceilings" / (key + ".json"); }

std::string plain_name(const std::string& name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](char c) { return !is_letter(c) && !is_digit(c); });
  return plain;
}

}  // namespace

std::optional<Ceilings> saved_ceilings(const std::string& key) {
  try {
    auto ceilings = parsed<Ceilings>(try_read_file(ceilings_file(key)).value_or(""));
    ceilings.probing_s = 0;
    const bool sound =
        ceilings.dram_gbps > 0 && !ceilings.units.empty() &&
        std::all_of(ceilings.caches.begin(), ceilings.caches.end(), [](const CacheRoof& c) { return c.gbps > 0; }) &&
        std::all_of(ceilings.units.begin(), ceilings.units.end(), [](const UnitRoof& u) { return u.gflops > 0; });
    return sound ? std::optional(ceilings) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void save_ceilings(const std::string& key, const Ceilings& ceilings) {
  try {
    write_file(ceilings_file(key), json_by(visitor_of(ceilings), 1));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run measures them again
  }
}

Ceilings best_of(Ceilings fresh, const Ceilings& old) {
  for (const auto rate : {&Ceilings::dram_gbps, &Ceilings::read_gbps, &Ceilings::write_gbps, &Ceilings::copy_gbps})
    fresh.*rate = std::max(fresh.*rate, old.*rate);
  fresh.launch_us = std::min(fresh.launch_us, old.launch_us);
  for (size_t i = 0; i < std::min(fresh.caches.size(), old.caches.size()); ++i)
    fresh.caches[i].gbps = std::max(fresh.caches[i].gbps, old.caches[i].gbps);
  for (UnitRoof& roof : fresh.units) {
    for (const UnitRoof& other : old.units)
      roof.gflops = std::max(roof.gflops, other.unit == roof.unit ? other.gflops : 0);
  }
  return fresh;
}

const std::vector<Ceilings>& nominal_ceilings() {
  static const std::vector<Ceilings> all = [] {
    std::vector<Ceilings> parts;
    const auto data = nlohmann::ordered_json::parse(embedded_source("roofline/data/nominal.json"));
    for (const auto& entry : data.at("parts")) {
      Ceilings& part =
          parts.emplace_back(Ceilings{.device = entry.at("id"),
                                      .name = entry.at("name"),
                                      .source = data.at("sources").at(entry.at("source").get<std::string>()),
                                      .nominal = true,
                                      .dram_gbps = entry.at("gbps")});
      for (const auto& [unit, tflops] : entry.at("tflops").items())
        part.units.push_back({unit, 1000 * tflops.get<double>()});
    }
    return parts;
  }();
  return all;
}

const Ceilings* find_nominal(const std::string& part) {
  for (const Ceilings& each : nominal_ceilings()) {
    if (plain_name(part) == plain_name(each.device) || plain_name(part) == plain_name(each.name)) return &each;
  }
  return nullptr;
}

const Ceilings& nominal_ceilings(const std::string& part) {
  if (const Ceilings* found = find_nominal(part)) return *found;
  Strings ids;
  for (const Ceilings& each : nominal_ceilings()) ids.push_back(each.device);
  const std::string nearest = suggest(lower_case(part), ids);
  fail({"--spec"}, "there are no nominal figures for '{}'; {}", part,
       nearest.starts_with("did you") ? nearest : "`kgauge roofline --list` names the parts");
}

}  // namespace kgauge
