// Reads Google Benchmark's JSON.
#include "gate/json_access.h"
#include "gate/log_line.h"
#include "gate/outputs.h"

namespace kgauge {
namespace {

struct Row {
  std::string run;
  std::string aggregate;  // empty for a repetition
};

// Before release 1.5, an aggregate is known only by the end of its name.
Row row_of(const Json& row) {
  if (row.contains("run_type"))
    return {json_text(member(row, row.contains("run_name") ? "run_name" : "name")),
            member(row, "run_type") == "aggregate" ? json_text(member(row, "aggregate_name")) : ""};
  const std::string name = json_text(member(row, row.contains("run_name") ? "run_name" : "name"));
  for (const std::string aggregate : {"mean", "median", "stddev", "BigO", "RMS"}) {
    if (name.ends_with("_" + aggregate)) return {name.substr(0, name.size() - aggregate.size() - 1), aggregate};
  }
  return {name};
}

Side side_of_row(const Json& row, const std::string& id) {
  static const std::map<std::string, double> kUnitsUs{{"", 1e-3}, {"ns", 1e-3}, {"us", 1}, {"ms", 1e3}, {"s", 1e6}};
  if (member(row, "error_occurred") == true) return {Side::State::Broken, json_text(member(row, "error_message"))};
  if (member(row, "skipped") == true) return {Side::State::Skipped, json_text(member(row, "skip_message"))};
  if (const std::string label = json_text(member(row, "label")); read_log_line(label).fails)
    return {Side::State::Broken, "its label is " + label};
  const auto unit = kUnitsUs.find(json_text(member(row, "time_unit")));
  if (unit == kUnitsUs.end())
    fail({}, "'{}' has the unknown time_unit '{}'; use ns, us, ms or s", id, json_text(member(row, "time_unit")));
  return timed_side(json_number(member(row, "real_time")), unit->second);
}

}  // namespace

void read_google_benchmark(const Json& json, Recording& recording, bool is_copy) {
  const Json& context = member(json, "context");
  if (const Json& version = member(context, "json_schema_version"); !version.is_null() && version != 1)
    fail({}, "Google Benchmark's json_schema_version is {}, and this kgauge reads 1; use a newer kgauge",
         version.dump());
  for (const char* key : {"host_name", "num_cpus", "library_build_type"})
    add_fact(recording.facts, key, member(context, key));
  recording.names_device |= !member(context, "host_name").is_null();
  // In kgauge's export, the repetitions are stretches of one process's samples, and so only one trial.
  const bool exported = context.contains("kgauge");
  add_fact(recording.facts, "device", member(context, exported ? "devices" : ""));

  // Two benchmarks may be registered under one name.
  std::map<std::string, Strings> instances;
  Recording repetitions;
  Recording medians;
  Recording means;
  for (const Json& row : json["benchmarks"]) {
    auto [id, aggregate] = row_of(row);
    if (aggregate == "BigO" || aggregate == "RMS") continue;
    if (id.empty()) fail({}, "a benchmark in Google Benchmark's JSON has no `name`; run it again");
    Strings& seen = instances[id];
    const std::string instance =
        json_text(member(row, "family_index")) + " " + json_text(member(row, "per_family_instance_index"));
    add_unique(seen, exported ? "" : instance);
    const auto place = std::find(seen.begin(), seen.end(), exported ? "" : instance) - seen.begin();
    const CaseName name{.id = place == 0 ? id : fmt::format("{} #{}", id, place + 1),
                        .benchmark = split(id, '/').at(0)};
    const bool ended = member(row, "error_occurred") == true || member(row, "skipped") == true;
    if (ended || (aggregate.empty() && !exported)) repetitions.add(name, side_of_row(row, id));
    if (!ended && aggregate == "median") medians.add(name, side_of_row(row, id));
    if (!ended && aggregate == "mean") means.add(name, side_of_row(row, id));
  }
  // Aggregates count only where their repetitions were left out.
  Recording all;
  for (const Recording* part : {&repetitions, &medians, &means}) {
    for (const CaseName& name : part->names()) {
      if (!all.has(name)) all.add(name, part->side_of(name));
    }
  }
  for (const auto& [id, seen] : instances) {
    if (!all.has({.id = id}) && !exported)
      fail({}, "'{}' has neither a repetition, a median nor a mean; report one of them", id);
  }
  for (const CaseName& name : all.names()) {
    if (!is_copy || !recording.has(name)) recording.add(name, all.side_of(name));
  }
}

}  // namespace kgauge
