#include "report/trackers.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/columns.h"
#include "report/json.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

using Json = nlohmann::ordered_json;

// A list or an object with a line for each element, which is written as it comes.
class JsonLines {
 public:
  void add(const Json& value) { add_text(flat(value)); }
  void add(const std::string& key, const Json& value) { add_text(flat(key) + ": " + flat(value)); }
  [[nodiscard]] std::string between(char open, char close) const { return open + text_ + "\n" + close; }

  static std::string flat(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

 private:
  void add_text(const std::string& element) { text_.append(text_.empty() ? "\n " : ",\n ").append(element); }
  std::string text_;
};

// Calls `visit` with each case that was timed or that failed, and its name: the id, with the device if there are
// several.
void each_tracked(const Report& report, const std::function<void(const Result&, const std::string&)>& visit) {
  const auto is_tracked = [](const Result& result) { return result.timing || result.failed(); };
  Strings places;
  for (const Result& result : report.results) {
    if (is_tracked(result)) add_unique(places, result.place());
  }
  for (const Result& result : report.results) {
    if (is_tracked(result)) visit(result, printable_line(result.id + (places.size() > 1 ? "/" + result.place() : "")));
  }
}

// compare.py wants nine repetitions. Each is the median of a stretch of the samples.
std::vector<std::vector<double>> stretches_of(const Timing& timing) {
  constexpr size_t kRepetitions = 12;
  const std::vector<double>& samples = timing.samples_us;
  if (samples.empty()) return {{timing.median_us}};
  std::vector<std::vector<double>> stretches(std::min(samples.size(), kRepetitions));
  for (size_t i = 0; i < samples.size(); ++i) stretches[i * stretches.size() / samples.size()].push_back(samples[i]);
  return stretches;
}

void add_google_rows(const Result& result, const std::string& name, JsonLines& rows) {
  const Timing* timing = shown_timing(result);
  if (timing == nullptr) {
    // compare.py ignores `error_occurred`. It passes over only an aggregate that has no time and a name of its own.
    return rows.add({{"name", name + "_error"},
                     {"run_name", name},
                     {"run_type", "aggregate"},
                     {"aggregate_name", "error"},
                     {"error_occurred", true},
                     {"error_message", name_of(result.status) + ": " + result.reason}});
  }
  const auto stretches = stretches_of(*timing);
  Json row{{"name", name},          {"run_name", name}, {"run_type", "iteration"}, {"repetitions", stretches.size()},
           {"repetition_index", 0}, {"threads", 1}};
  const auto add = [&](size_t iterations, double time_us) {
    row["iterations"] = iterations;
    row["real_time"] = time_us;
    row["cpu_time"] = time_us;
    row["time_unit"] = "us";
    rows.add(row);
  };
  if (result.status == Status::Unverified) row["label"] = "unverified";
  for (size_t i = 0; i < stretches.size(); ++i) {
    row["repetition_index"] = i;
    add(stretches[i].size(), median_of(stretches[i]));
  }
  row.erase("repetition_index");
  row["run_type"] = "aggregate";
  row["aggregate_unit"] = "time";
  for (const auto& [aggregate, time_us] : {std::pair{"mean", timing->mean_us}, {"median", timing->median_us}}) {
    row["name"] = name + "_" + aggregate;
    row["aggregate_name"] = aggregate;
    add(stretches.size(), time_us);
  }
}

}  // namespace

std::string google_benchmark_json(const Report& report) {
  const Machine machine = report.machines.empty() ? this_machine({}) : report.machines[0];
  Strings devices;
  for (const DeviceInfo& device : report.devices) devices.push_back(device.id + " " + device.name);
  const Json context{
      {"date", machine.date}, {"executable", "kgauge"}, {"kgauge", machine.version}, {"devices", join(devices, ", ")}};
  JsonLines rows;
  each_tracked(report, [&](const Result& result, const std::string& name) { add_google_rows(result, name, rows); });
  return "{\"context\": " + JsonLines::flat(context) + ",\n\"benchmarks\": " + rows.between('[', ']') + "}\n";
}

std::string bencher_json(const Report& report) {
  constexpr double kNsPerUs = 1000;  // Bencher's latency is in nanoseconds
  JsonLines benchmarks;
  each_tracked(report, [&](const Result& result, const std::string& name) {
    const Timing* timing = shown_timing(result);
    if (timing == nullptr) return;
    benchmarks.add(name, {{"latency",
                           {{"value", kNsPerUs * timing->median_us},
                            {"lower_value", kNsPerUs * timing->ci_us[0]},
                            {"upper_value", kNsPerUs * timing->ci_us[1]}}}});
  });
  return benchmarks.between('{', '}') + "\n";
}

std::string github_benchmark_json(const Report& report) {
  JsonLines entries;
  each_tracked(report, [&](const Result& result, const std::string& name) {
    const Timing* timing = shown_timing(result);
    if (timing == nullptr) return;
    // The action puts a name between backticks in a Markdown table, as it is.
    entries.add({{"name", replace_all(replace_all(name, "`", "'"), "|", "¦")},
                 {"unit", "us"},
                 {"value", timing->median_us},
                 {"range", "± " + four_digits(reach_us(*timing))},
                 {"extra", name_of(result.status)}});
  });
  return entries.between('[', ']') + "\n";
}

}  // namespace kgauge
