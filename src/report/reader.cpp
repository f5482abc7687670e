#include "report/reader.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/json.h"
#include "report/verdicts.h"

namespace kgauge {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kSaveAgain = "restore the file, or save it again with --json";

// An object, whose absent and null keys leave their targets as they are.
class Fields {
 public:
  explicit Fields(const Json& json, std::string_view name = "a case") : json_(json) {
    if (!json.is_object() && !json.is_null()) fail({}, "{} is a {}, and must be an object", name, json.type_name());
  }

  [[nodiscard]] const Json& operator[](const char* key) const {
    static const Json none;
    const auto found = json_.find(key);
    return found != json_.end() ? *found : none;
  }
  [[nodiscard]] bool has(const char* key) const { return !(*this)[key].is_null(); }
  [[nodiscard]] Fields object(const char* key) const { return Fields((*this)[key], fmt::format("`{}`", key)); }
  [[nodiscard]] std::vector<Fields> objects(const char* key) const {
    if (has(key) && !(*this)[key].is_array())
      fail({}, "`{}` is a {}, and must be a list", key, (*this)[key].type_name());
    std::vector<Fields> all;
    for (const Json& each : (*this)[key]) all.emplace_back(each, fmt::format("an element of `{}`", key));
    return all;
  }

  template <typename T>
  [[nodiscard]] T get(const char* key, T fallback = {}) const {
    try {
      return has(key) ? (*this)[key].get<T>() : std::move(fallback);
    } catch (const Json::exception&) {
      fail({}, "`{}` is not of the type that `kgauge schema results` gives it", key);
    }
  }
  // For an integer, or a list of them. Converting any other number would be undefined.
  template <typename T>
  [[nodiscard]] T whole(const char* key, T fallback = {}) const {
    for (const Json& each : (*this)[key]) {
      if (each.is_number_unsigned() || !each.is_number()) continue;
      const auto value = each.get<double>();
      if (value < 0 || value >= 0x1p63 || value != std::floor(value))
        fail({}, "`{}` holds {}, which is no count", key, each.dump());
    }
    return get(key, std::move(fallback));
  }
  [[nodiscard]] std::string text(const char* key) const { return get<std::string>(key); }
  // Every figure that is read this way is a size, a rate or a time.
  [[nodiscard]] double amount(const char* key) const {
    const auto value = get<double>(key);
    if (value < 0) fail({}, "`{}` is negative", key);
    return value;
  }
  [[nodiscard]] std::optional<double> known(const char* key) const {
    return has(key) ? std::optional(amount(key)) : std::nullopt;
  }
  [[nodiscard]] int64_t count(const char* key) const { return static_cast<int64_t>(std::min(amount(key), 0x1p62)); }

  // The enumerator, up to `last`, that `name_of` gives this key's text for.
  template <typename Enum>
  [[nodiscard]] Enum choice(const char* key, std::string (*name_of)(Enum), Enum last) const {
    const std::string given = text(key);
    for (int i = 0; i <= static_cast<int>(last); ++i) {
      if (name_of(static_cast<Enum>(i)) == given) return static_cast<Enum>(i);
    }
    fail({}, "'{}' is no {}", given, key);
  }

 private:
  const Json& json_;
};

Value saved_value(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (!json.is_string()) fail({}, "a value in `params` is a {}", json.type_name());
  const auto text = json.get<std::string>();
  const std::optional<DType> type = parse_dtype(text);
  return type && dtype_name(*type) == text ? Value(*type) : Value(text);
}

CaseName saved_name(const Fields& c) {
  CaseName name{c.text("id"), c.text("benchmark"), c.text("kernel"), c.text("device")};
  if (!c.has("id")) fail({}, "a case has no `id`");
  name.timed = !c.get<bool>("check_shape");
  const auto axes = c.get<Strings>("axes");
  (void)c.object("params");
  for (const auto& [key, value] : c["params"].items())
    (!c.has("axes") || contains(axes, key) ? name.axes : name.variant).emplace_back(key, saved_value(value));
  return name;
}

Timing saved_timing(const Fields& c) {
  const Fields time = c.object("time_us");
  const Fields method = c.object("method");
  const Fields clocks = c.object("clocks");
  if (!time.has("median")) fail({}, "`time_us` has no `median`");
  const double median_us = time.amount("median");
  return {.samples_us = c.get<std::vector<double>>("samples_us"),
          .median_us = median_us,
          .mean_us = time.amount("mean"),
          .min_us = time.amount("min"),
          .p10_us = time.amount("p10"),
          .ci_us = time.get("ci", std::array{median_us, median_us}),
          .busy_us = c.get("busy_us", median_us),
          .stable = !c.get<bool>("unstable"),
          .timer = method.text("timer"),
          .cache = method.text("cache"),
          .method = method.text("cold_by"),
          .copies = method.count("copies"),
          .batch = method.count("batch"),
          .warmup = method.count("warmup"),
          .sustained_s = method.amount("sustained_s"),
          .sampling_ms = method.amount("sampling_ms"),
          .clocks = {static_cast<int>(clocks.count("core_mhz")), static_cast<int>(clocks.count("memory_mhz")),
                     clocks.has("throttling"), clocks.get<Strings>("throttling")},
          .round_trip_us = c.known("with_copies_us")};
}

Result saved_result(const Fields& c) {
  Result result{saved_name(c)};
  if (!c.has("status")) fail({}, "it has no `status`, as in what `kgauge list` writes");
  result.status = c.choice("status", status_name, Status::Skipped);
  result.reason = c.text("reason");
  if (const size_t at = result.reason.rfind(kRepeatWith); at != std::string::npos) {
    result.repeat = result.reason.substr(at + std::string_view(kRepeatWith).size());
    result.reason.resize(at);
  }
  result.notes = c.get<Strings>("notes");
  result.checks = c.get<Strings>("checks");
  if (const Fields error = c.object("error"); c.has("error"))
    result.error = {error.amount("max_abs"), error.amount("of_bound")};
  if (c.has("time_us")) result.timing = saved_timing(c);
  if (c.has("launches")) result.launches = static_cast<int>(c.count("launches"));
  result.flops = c.known("flops");
  result.bytes = c.amount("bytes");
  result.precision = {c.get("precision", Precision{}.arithmetic), c.get("accumulate", Precision{}.accumulate)};
  if (const Fields tolerance = c.object("tolerance"); c.has("tolerance"))
    result.tolerance = {tolerance.amount("rtol"), tolerance.amount("atol")};
  result.fill = c.text("fill");
  result.seed = c.whole<uint64_t>("seed");
  result.verify_ms = c.get<double>("verify_ms");
  if (c.has("reference_digest")) result.outputs = {{std::strtoull(c.text("reference_digest").c_str(), nullptr, 16)}};
  if (c.has("offload")) result.offload = c.text("offload") == "host" ? Offload::Host : Offload::Device;
  if (const Fields roofline = c.object("roofline"); c.has("roofline")) {
    result.roofline = {roofline.text("bound"),      roofline.text("roof"),       roofline.amount("peak"),
                       roofline.amount("bound_us"), roofline.amount("fraction"), roofline.text("beats_physics")};
  }
  if (const Fields map = c.object("wrong_map"); c.has("wrong_map")) {
    const auto cell = map.whole("cell", std::array<int64_t, 2>{1, 1});
    result.wrong_map = {map.text("tensor"), map.whole<Shape>("shape"), cell[0], cell[1], map.get<Strings>("cells")};
  }
  result.pool = c.text("pool");
  result.device_name = c.text("device_name");
  result.fingerprint = c.text("fingerprint");
  return result;
}

Side saved_side(const Fields& side) {
  return {.state = side.has("state") ? side.choice("state", state_name, Side::State::Broken) : Side::State::Absent,
          .variant = side.text("variant"),
          .times_us = side.get<std::vector<double>>("times_us")};
}

Pair saved_pair(const Fields& c) {
  constexpr int64_t kMostTrials = 10'000;
  Pair pair{saved_name(c), saved_side(c.object("base")), saved_side(c.object("head"))};
  if (c.has("pairing")) pair.pairing = c.choice("pairing", pairing_name, Pairing::None);
  if (c.has("verdict")) pair.verdict = c.choice("verdict", verdict_name, Verdict::Noisy);
  pair.blocks = c.get("blocks", pair.verdict == Verdict::Correctness || pair.verdict == Verdict::Missing ||
                                    pair.verdict == Verdict::Regression);
  pair.reason = c.text("reason");
  pair.notes = c.get<Strings>("notes");
  if (!c.has("delta")) return pair;
  // JSON has no infinity, so an open end is null.
  const auto end = [&](size_t i, double open) {
    return c["ci"].is_array() && c["ci"].size() == 2 && c["ci"][i].is_number() ? std::log1p(c["ci"][i].get<double>())
                                                                               : open;
  };
  pair.change = Change{std::log1p(c.get<double>("delta")), end(0, -INFINITY), end(1, INFINITY)};
  pair.log_ratios.assign(std::min(c.count("trials"), kMostTrials),
                         pair.change->estimate);  // only their number is saved
  return pair;
}

Machine saved_machine(const Fields& machine) {
  Machine read{machine.text("kgauge"), machine.text("date"), machine.text("os")};
  for (const Fields& device : machine.objects("devices")) {
    read.devices.push_back({.id = device.text("id"),
                            .name = device.text("name"),
                            .driver = device.text("driver"),
                            .is_gpu = device.get<bool>("gpu"),
                            .units = device.count("units"),
                            .threads_per_unit = device.count("threads_per_unit"),
                            .memory_bytes = device.count("memory_bytes"),
                            .cache_bytes = device.count("cache_bytes")});
  }
  return read;
}

Ceilings saved_roofs(const Fields& c) {
  Ceilings ceilings{.device = c.text("device"),
                    .name = c.text("name"),
                    .source = c.text("source"),
                    .nominal = c.get<bool>("nominal"),
                    .dram_gbps = c.amount("dram_gbps"),
                    .read_gbps = c.amount("read_gbps"),
                    .write_gbps = c.amount("write_gbps"),
                    .copy_gbps = c.amount("copy_gbps"),
                    .launch_us = c.amount("launch_us"),
                    .probing_s = c.amount("probing_s")};
  for (const Fields& cache : c.objects("caches"))
    ceilings.caches.push_back({cache.amount("bytes"), cache.amount("gbps")});
  const Fields units = c.object("gflops");
  for (const auto& unit : c["gflops"].items()) ceilings.units.push_back({unit.key(), units.amount(unit.key().c_str())});
  return ceilings;
}

template <typename Document>
void read_heading(const Fields& root, Document& document) {
  document.machines = {saved_machine(root.object("machine"))};
  document.devices = document.machines[0].devices;
  if (root.has("machines")) document.machines.clear();
  for (const Fields& machine : root.objects("machines")) document.machines.push_back(saved_machine(machine));
  if (!root.has("shard")) return;
  const Fields shard = root.object("shard");
  const int64_t index = shard.count("index");
  const int64_t count = shard.count("count");
  if (index < 1 || index > count || count > kMostShards) fail({}, "there is no shard {}/{}", index, count);
  document.shard = {static_cast<int>(index), static_cast<int>(count), shard.text("suite"),
                    shard.whole<std::vector<int64_t>>("positions")};
}

// Each case is converted as soon as it is parsed, so that the whole tree is never in memory.
class FindingsReader {
 public:
  FindingsReader(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  Findings read() {
    if (is_utf16(text_)) fail({file_, 1}, "this is UTF-16; save it as UTF-8");
    Json json;
    try {
      json = Json::parse(
          text_, [&](int depth, Json::parse_event_t event, Json& parsed) { return keep(depth, event, parsed); });
    } catch (const Json::parse_error& error) {
      fail(place_at(error.byte), "this is not JSON, or is damaged or cut short here; {}", kSaveAgain);
    } catch (const Json::out_of_range&) {
      fail({file_, 1}, "a number in this file is too large; {}", kSaveAgain);
    }
    if (!json.is_object() || !json.contains("schema") || !Fields(json)["cases"].is_array()) {
      fail({file_, 1},
           "these are not kgauge's results; name a file that `run`, `check`, `gate` or `compare` wrote with --json");
    }
    try {
      return finish(Fields(json));
    } catch (const Error& error) {
      fail({file_, 1}, "{}; {}", error.what(), kSaveAgain);
    }
  }

 private:
  [[nodiscard]] Location place_at(size_t byte) const {
    const std::string_view before = text_.substr(0, byte > 0 ? byte - 1 : 0);
    return {file_, 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n'))};
  }

  bool keep(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    constexpr int kDeepest = 32;
    if (depth > kDeepest) fail({file_, 1}, "this is nested too deeply to be kgauge's results; {}", kSaveAgain);
    if (depth == 1 && event == Event::key) key_ = parsed;
    if (depth == 1 && event == Event::value && key_ == "schema" && parsed != kSchema)
      fail({file_, 1}, "its schema is not {}, which this kgauge reads; use a newer kgauge", kSchema);
    if (depth != 2 || key_ != "cases" || event != Event::object_end) return true;
    try {
      const Fields c(parsed);
      if (parsed.contains("verdict")) {
        comparison_.pairs.push_back(saved_pair(c));
        return false;
      }
      report_.results.push_back(saved_result(c));
      if (c["speedup"] == 1) report_.baseline = c.text("kernel");  // for files that do not name it
    } catch (const Error& error) {
      const std::string id = Fields(parsed)["id"].dump();
      const size_t at = parsed.contains("id") ? text_.find(id) : std::string_view::npos;
      fail(place_at(at != std::string_view::npos ? at + 1 : 0), "in the case {}, {}; {}", id, error.what(), kSaveAgain);
    }
    return false;
  }

  Findings finish(const Fields& root) {
    if (!root["cases"].empty()) fail({}, "`cases` holds something that is not an object");
    if (root.has("threshold") || !comparison_.pairs.empty()) {
      if (!report_.results.empty()) fail({}, "some of its cases have no `verdict`");
      read_heading(root, comparison_);
      comparison_.base = root.text("base");
      comparison_.head = root.text("head");
      comparison_.options.threshold = root.get("threshold", GateOptions{}.threshold);
      comparison_.warnings = root.get<Strings>("warnings");
      return {.comparison = std::move(comparison_)};
    }
    read_heading(root, report_);
    report_.timed = root.get("timed", true);
    report_.baseline = root.get("baseline", report_.baseline);
    report_.pairing = root.text("pairing");
    report_.not_run = root.count("not_run");
    for (const Fields& ceilings : root.objects("ceilings")) report_.ceilings.push_back(saved_roofs(ceilings));
    for (Result& result : report_.results) result.device_name = device_name(result, report_);
    if (report_.shard && report_.shard->positions.size() != report_.results.size())
      fail({}, "the shard ran {} cases, and the file has {}", report_.shard->positions.size(), report_.results.size());
    return {std::move(report_)};
  }

  std::string_view text_;
  const std::string& file_;
  std::string key_;  // at the top level
  Report report_;
  Comparison comparison_;
};

}  // namespace

Findings read_findings(std::string_view text, const std::string& file) { return FindingsReader(text, file).read(); }

std::optional<Result> read_result_line(std::string_view line) {
  try {
    const Json json = Json::parse(line, nullptr, false);
    return saved_result(Fields(json));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace kgauge
