// Reads nvbench's JSON.
#include "gate/json_access.h"
#include "gate/outputs.h"

namespace kgauge {
namespace {

std::optional<double> nvbench_summary(const Json& state, const std::string& tag) {
  for (const Json& summary : member(state, "summaries")) {
    for (const Json& datum : member(summary, "data")) {
      if (member(summary, "tag") == tag && (member(datum, "name") == "value" || member(datum, "name").is_null()))
        return json_number(member(datum, "value"));
    }
  }
  return std::nullopt;
}

Side nvbench_side(const Json& state) {
  const std::string skip_reason = json_text(member(state, "skip_reason"));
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

}  // namespace

void read_nvbench(const Json& json, Recording& recording) {
  for (const Json& device : member(json, "devices")) {
    add_fact(recording.facts, "device " + json_text(member(device, "id")), member(device, "name"));
    recording.names_device = true;
  }
  for (const Json& benchmark : json["benchmarks"]) {
    const std::string name = json_text(member(benchmark, "name"));
    for (const Json& state : member(benchmark, "states")) {
      const std::string axes = json_text(member(state, "name"));
      recording.add({.id = axes.empty() ? name : name + "/" + axes, .benchmark = name}, nvbench_side(state));
    }
  }
}

}  // namespace kgauge
