// Reads the JSON that Google Benchmark, nvbench and kgauge write.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "gate/recording.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

using Json = nlohmann::ordered_json;

// The member, or null.
const Json& member(const Json& json, const std::string& key) {
  static const Json none;
  return json.is_object() && json.contains(key) ? json[key] : none;
}

std::string text_of(const Json& json) {
  return json.is_string() ? json.get<std::string>() : json.is_null() || json.is_structured() ? "" : json.dump();
}

// nvbench writes its numbers as strings.
std::optional<double> number_of(const Json& json) {
  return json.is_number() ? json.get<double>() : parse_real(text_of(json));
}

void add_fact(Facts& facts, const std::string& name, const Json& value) {
  if (!value.is_null()) facts.push_back({name, text_of(value)});
}

void read_devices(const Json& devices, Recording& recording) {
  for (const Json& device : devices) {
    add_fact(recording.facts, "device " + text_of(member(device, "id")), member(device, "name"));
    recording.names_device = true;
  }
}

Side timed_side(std::optional<double> time, double us_each) {
  constexpr double kShortestUs = 1e-6;  // a loop that was optimised away takes no time
  if (!time || *time < 0 || !std::isfinite(*time * us_each))
    return {Side::State::Broken, "its time is missing, or is not a time"};
  return {.state = Side::State::Sound, .times_us = {std::max(*time * us_each, kShortestUs)}};
}

void read_google_benchmark(const Json& json, Recording& recording) {
  static const std::map<std::string, double> kUnitsUs{{"", 1e-3}, {"ns", 1e-3}, {"us", 1}, {"ms", 1e3}, {"s", 1e6}};
  for (const char* key : {"host_name", "num_cpus", "library_build_type"})
    add_fact(recording.facts, key, member(member(json, "context"), key));
  recording.names_device |= !member(member(json, "context"), "host_name").is_null();
  // In kgauge's export, the repetitions are stretches of one process's samples, and so only one trial.
  const bool exported = member(json, "context").contains("kgauge");
  add_fact(recording.facts, "device", member(member(json, "context"), exported ? "devices" : ""));
  Recording repetitions;
  for (const Json& row : json["benchmarks"]) {
    const std::string id = text_of(member(row, row.contains("run_name") ? "run_name" : "name"));
    const CaseName name{.id = id, .benchmark = split(id, '/').at(0)};
    const auto add = [&](const Side& side) {
      repetitions.add(name, side);
      recording.add(name, side);
    };
    if (member(row, "error_occurred") == true) {
      add({Side::State::Broken, text_of(member(row, "error_message"))});
      continue;
    }
    // Aggregates follow their repetitions, and count only where those were left out.
    const bool aggregate = member(row, "run_type") == "aggregate";
    if (exported && !aggregate) continue;
    if (aggregate &&
        (member(row, "aggregate_name") != "median" || repetitions.side_of(name).state != Side::State::Absent))
      continue;
    const auto unit = kUnitsUs.find(text_of(member(row, "time_unit")));
    if (unit == kUnitsUs.end())
      fail({}, "'{}' has the unknown time_unit '{}'; use ns, us, ms or s", id, text_of(member(row, "time_unit")));
    add(member(row, "skipped") == true ? Side{Side::State::Skipped, text_of(member(row, "skip_message"))}
                                       : timed_side(number_of(member(row, "real_time")), unit->second));
  }
}

std::optional<double> nvbench_summary(const Json& state, const std::string& tag) {
  for (const Json& summary : member(state, "summaries")) {
    for (const Json& datum : member(summary, "data")) {
      if (member(summary, "tag") == tag && (member(datum, "name") == "value" || member(datum, "name").is_null()))
        return number_of(member(datum, "value"));
    }
  }
  return std::nullopt;
}

Side nvbench_side(const Json& state) {
  const std::string skip_reason = text_of(member(state, "skip_reason"));
  // nvbench turns an exception into a skip, with these words.
  if (skip_reason.starts_with("Unexpected error")) return {Side::State::Broken, skip_reason};
  if (member(state, "is_skipped") == true) return {Side::State::Skipped, skip_reason};
  for (const std::string timer : {"nv/cold/time/gpu", "nv/cpu_only/time/cpu", "nv/batch/time/gpu"}) {
    const std::optional<double> mean_s = nvbench_summary(state, timer + "/mean");
    if (!mean_s) continue;
    Side side = timed_side(mean_s, 1e6);
    side.spread = nvbench_summary(state, timer + "/stdev/relative");
    side.method = {{"timer", timer}};
    return side;
  }
  return {Side::State::Skipped, "nvbench gave it no time"};
}

void read_nvbench(const Json& json, Recording& recording) {
  read_devices(member(json, "devices"), recording);
  for (const Json& benchmark : json["benchmarks"]) {
    const std::string name = text_of(member(benchmark, "name"));
    for (const Json& state : member(benchmark, "states")) {
      const std::string axes = text_of(member(state, "name"));
      recording.add({.id = axes.empty() ? name : name + "/" + axes, .benchmark = name}, nvbench_side(state));
    }
  }
}

Side kgauge_side(const Json& c) {
  const std::string status = text_of(member(c, "status"));
  const std::string reason = text_of(member(c, "reason"));
  if (status.empty()) fail({}, "'{}' has no status; save it with `kgauge run --json`", text_of(member(c, "id")));
  Side side{Side::State::Sound};
  if (status == "skipped") {
    side = {Side::State::Skipped, reason};
  } else if (status != "ok" && status != "unverified") {
    side = {Side::State::Broken, status + ": " + reason};
  } else if (!member(c, "time_us").is_null()) {
    side = timed_side(number_of(member(c["time_us"], "median")), 1);
  }
  side.timed = member(c, "check_shape") != true && !(side.sound() && side.times_us.empty());
  if (side.times_us.empty()) return side;

  std::vector<double> deviations;
  for (const Json& sample : member(c, "samples_us")) {
    if (number_of(sample) > 0) deviations.push_back(std::abs(std::log(*number_of(sample) / side.times_us[0])));
  }
  constexpr double kDeviationsPerMedian = 1.4826;  // of a normal distribution
  if (deviations.size() >= kLeastTrials) side.spread = kDeviationsPerMedian * median_of(deviations);
  for (const char* key : {"timer", "cache"}) add_fact(side.method, key, member(member(c, "method"), key));
  if (const auto sustained_s = number_of(member(member(c, "method"), "sustained_s")))
    side.method.push_back({"regime", *sustained_s > 0 ? "sustained" : "burst"});
  add_fact(side.problem, "shape, in bytes,", member(c, "bytes"));
  add_fact(side.problem, "fill", member(c, "fill"));
  // Another seed gives other values and other errors, and the same problem.
  const std::string on_seed = " on seed " + text_of(member(c, "seed"));
  if (c.contains("reference_digest"))
    side.problem.push_back({"reference" + on_seed, text_of(c["reference_digest"]), false});
  if (const auto size = number_of(member(member(c, "error"), "max_abs"))) {
    constexpr double kLuckShareOfBound = 0.01;
    const double of_bound = number_of(member(c["error"], "of_bound")).value_or(0);
    side.errors["the largest error" + on_seed] = {*size, of_bound > 0 ? kLuckShareOfBound * *size / of_bound : 0};
  }
  return side;
}

// Splits the params into the axes, which name the case, and the rest, which name the variant.
CaseName kgauge_name(const Json& c, std::string& variant) {
  CaseName name{text_of(member(c, "id")), text_of(member(c, "benchmark")), text_of(member(c, "kernel")),
                text_of(member(c, "device"))};
  if (!member(c, "axes").is_array() || !member(c, "params").is_object()) return name;
  Scope others;
  for (const auto& [key, value] : c["params"].items())
    (contains(c["axes"], key) ? name.axes : others).emplace_back(key, text_of(value));
  name.id = case_id(name);
  variant = format_scope(others);
  return name;
}

void read_kgauge(const Json& json, Recording& recording) {
  if (number_of(json["schema"]) != 1)
    fail({}, "its schema is {}, and this kgauge reads 1; use a newer kgauge", text_of(json["schema"]));
  read_devices(member(member(json, "machine"), "devices"), recording);
  // Each case is its fastest variant, or a broken one.
  std::vector<std::pair<CaseName, Side>> best;
  std::map<Strings, size_t> places;
  for (const Json& c : json["cases"]) {
    Side side = kgauge_side(c);
    const CaseName name = kgauge_name(c, side.variant);
    const auto [place, added] = places.try_emplace({name.id, name.device}, best.size());
    if (added) best.emplace_back(name, side);
    Side& kept = best[place->second].second;
    if (side.state > kept.state || (side.state == kept.state && side.times_us < kept.times_us)) kept = side;
  }
  for (const auto& [name, side] : best) recording.add(name, side);
}

// Any other JSON is passed over.
void read_document(const Json& json, Recording& recording) {
  const Json& benchmarks = member(json, "benchmarks");
  const bool ours = json.contains("schema") && member(json, "cases").is_array();
  if (!ours && !benchmarks.is_array()) return;
  const bool nvbench = !ours && (benchmarks.empty() ? !json.contains("context") : benchmarks[0].contains("states"));
  const std::string format = ours ? "kgauge's JSON" : nvbench ? "nvbench's JSON" : "Google Benchmark's JSON";
  if (!recording.format.empty() && recording.format != format)
    fail({}, "this is {}, and follows {}; keep to one format", format, recording.format);
  recording.format = format;
  (ours ? read_kgauge : nvbench ? read_nvbench : read_google_benchmark)(json, recording);
}

// Google Benchmark writes these bare, and they are not JSON.
std::string without_bare_words(std::string text) {
  for (const std::string word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
    for (const std::string key_end : {"\": ", "\":"}) text = replace_all(text, key_end + word, key_end + "null");
  }
  return text;
}

}  // namespace

void read_json_results(std::string_view given, const std::string& file, Recording& recording) {
  const std::string text = without_bare_words(std::string(given));
  std::istringstream stream(text);
  const auto reached = [&] { return static_cast<size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)); };
  const auto place_of = [&](size_t at) {
    return Location{file,
                    1 + static_cast<int>(std::count(text.begin(), text.begin() + static_cast<ptrdiff_t>(at), '\n'))};
  };
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = std::min(text.find('\n', at), text.size() - 1) + 1;
    if (!trim(std::string_view(text).substr(at, end - at)).starts_with('{')) continue;
    stream.clear();
    stream.seekg(static_cast<std::streamoff>(at));
    try {
      Json json;
      stream >> json;
      end = reached();
      read_document(json, recording);
    } catch (const Json::exception&) {
      end = std::max(end, reached());
      const std::string_view read = std::string_view(text).substr(at, end - at);
      if (has_text(read, "\"benchmarks\"") || has_text(read, "\"context\"") || has_text(read, "\"schema\""))
        fail(place_of(end - 1),
             "the JSON is damaged or cut short here; run the benchmark again, and keep other output out of it");
    } catch (const Error& error) {
      throw Error(place_of(at), error.what());
    }
  }
}

}  // namespace kgauge
