#include "model/contents.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>

namespace kgauge {
namespace {

template <typename Document>
void origin_fields(Archive& archive, Document& document) {
  archive.derived("schema", kSchema);
  Machine all = archive.reading() ? Machine{} : document.machines.empty() ? this_machine({}) : document.machines[0];
  all.devices = document.devices;
  archive("machine", all);
  if (archive.reading()) {
    document.devices = all.devices;
    if (!archive.has("machines")) document.machines = {all};
  }
  if (archive.reading() || document.machines.size() > 1) archive("machines", document.machines);
  if (archive.reading() || document.shard) archive("shard", document.shard);
  const std::optional<Shard>& shard = document.shard;
  if (shard && (shard->index < 1 || shard->index > shard->count || shard->count > kMostShards))
    fail({}, "there is no shard {}/{}", shard->index, shard->count);
}

}  // namespace

Machine this_machine(std::vector<DeviceInfo> devices) {
  utsname system{};
  ::uname(&system);
  return {KGAUGE_VERSION, fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
          fmt::format("{} {} {}", system.sysname, system.release, system.machine), std::move(devices)};
}

void heading_fields(Archive& archive, Report& report) {
  auto& [results, devices, baseline, timed, not_run, ceilings, shard, machines, pairing, exclusions, tunings] = report;
  origin_fields(archive, report);
  archive.unless_default("pairing", pairing);
  archive("timed", timed);
  archive.null_if_default("baseline", baseline);
  archive.all("not_run, ceilings, excluded", not_run, ceilings, exclusions);
  if (archive.reading() || !tunings.empty()) archive("tuning", tunings);
}

void heading_fields(Archive& archive, Comparison& comparison) {
  auto& [base, head, options, pairs, devices, warnings, shard, machines, commits] = comparison;
  origin_fields(archive, comparison);
  archive.all("base, head, commits, threshold, warnings", base, head, commits, options.threshold, warnings);
}

std::string device_name(const Result& result, const Report& report) {
  if (!result.device_name.empty()) return result.device_name;
  for (const DeviceInfo& device : report.devices) {
    if (device.id == result.device) return device.name;
  }
  return "";
}

}  // namespace kgauge
