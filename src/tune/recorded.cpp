#include "tune/recorded.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/process.h"
#include "run/interrupt.h"
#include "tune/tuner.h"

namespace kgauge {
namespace {

// As on a machine that compiles ahead, each choice is made before the times of the last few are known.
constexpr size_t kRecordedInFlight = 5;
constexpr double kFailureMs = 1e10;

// Sorted by key: the ordered kind finds a key by search, which is slow for 100,000 of them.
using CacheJson = nlohmann::json;

CacheJson read_cache(const std::string& file) {
  std::string text = blame({file}, [&] { return read_file(file); });
  if (text.starts_with("\x1f\x8b")) {
    Watched unzipped = blame({file}, [&] { return run_attached({{"gzip", "-dc", "--", file}}); });
    if (!unzipped.succeeded()) fail({file}, "gzip cannot unpack this ({}); copy it again", trim(unzipped.err));
    text = std::move(unzipped.out);
  }
  if (is_utf16(text)) fail({file, 1}, "this is UTF-16; save it as UTF-8");
  CacheJson json = CacheJson::parse(text, nullptr, false);
  // Kernel Tuner adds the closing braces only when it ends.
  if (json.is_discarded())
    json = CacheJson::parse(text.substr(0, text.find_last_not_of(", \t\r\n") + 1) + "}}", nullptr, false);
  if (json.is_discarded()) fail({file}, "this is not JSON, or is cut short; name a cache file of Kernel Tuner");
  return json;
}

Value recorded_value(const CacheJson& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  return json.is_string() ? json.get<std::string>() : json.dump();
}

struct RecordedSpace {
  Strings params;
  std::vector<CacheJson::array_t> values;
  std::map<Choice, double> times_us;

  explicit RecordedSpace(const CacheJson& cache) : params(cache.at("tune_params_keys").get<Strings>()) {
    for (const std::string& param : params)
      values.push_back(cache.at("tune_params").at(param).get<CacheJson::array_t>());
    for (const CacheJson& entry : cache.at("cache")) {
      Choice choice;
      for (size_t i = 0; i < params.size(); ++i) {
        const CacheJson& value = entry.at(params[i]);
        add_unique(values[i], value);
        choice.push_back(static_cast<int>(std::find(values[i].begin(), values[i].end(), value) - values[i].begin()));
      }
      const double time_ms = entry.at("time").is_number() ? entry["time"].get<double>() : INFINITY;
      times_us[choice] = time_ms >= 0 && time_ms <= kFailureMs ? 1000 * time_ms : INFINITY;
    }
  }

  [[nodiscard]] SearchSpace searched() const {
    SearchSpace space;
    for (const CacheJson::array_t& own : values) space.sizes.push_back(static_cast<int>(own.size()));
    std::vector<Choice> listed;
    for (const auto& [choice, time_us] : times_us) listed.push_back(choice);
    space.listed = std::move(listed);
    return space;
  }
};

Tuning replay(const std::string& file, int64_t evaluations, uint64_t seed) {
  const CacheJson cache = read_cache(file);
  const RecordedSpace recorded(cache);
  Tuning tuning{.benchmark = Path(file).filename(),
                .kernel = cache.value("kernel_name", "kernel"),
                .device = "replay",
                .device_name = cache.value("device_name", "")};
  const double start_s = now_s();
  Search search(recorded.searched(), seed);
  for (std::deque<Choice> in_flight; tuning.evaluated < evaluations; in_flight.pop_front()) {
    throw_if_interrupted();
    while (in_flight.size() < kRecordedInFlight && tuning.evaluated + std::ssize(in_flight) < evaluations) {
      const std::optional<Choice> choice = search.next();
      if (!choice) break;
      in_flight.push_back(*choice);
    }
    if (in_flight.empty()) break;
    const double time_us = recorded.times_us.at(in_flight.front());
    search.report(in_flight.front(), time_us);
    tuning.count(std::isfinite(time_us) ? "timed" : "failed", time_us);
  }
  tuning.search_s = now_s() - start_s;
  describe_space(search, recorded.params, tuning);
  if (const std::vector<Choice> ranking = search.ranking(); !ranking.empty()) {
    tuning.time_us = recorded.times_us.at(ranking[0]);
    Scope& best = tuning.best.emplace();
    for (size_t i = 0; i < recorded.params.size(); ++i)
      best.emplace_back(recorded.params[i], recorded_value(recorded.values[i][ranking[0][i]]));
  }
  return tuning;
}

}  // namespace

Tuning search_recorded(const std::string& file, int64_t evaluations, uint64_t seed) {
  try {
    return replay(file, evaluations, seed);
  } catch (const CacheJson::exception& error) {
    fail({file}, "this is no cache of Kernel Tuner ({}); name one that has tune_params_keys, tune_params and cache",
         error.what());
  }
}

}  // namespace kgauge
