#include "cli/gate_commands.h"

#include <algorithm>
#include <cmath>

#include "cli/output.h"
#include "cli/progress.h"
#include "gate/manifest_check.h"
#include "report/columns.h"

namespace kgauge {
namespace {

// The GPUs of the backend that sees the most. A host with none still has its processor.
int devices_here() {
  if (const std::string given = environment("SK_NUM_DEVICES"); !given.empty()) {
    const double count = parse_real(given).value_or(-1);
    if (count < 0 || count > 1e6 || count != std::floor(count))
      fail({"SK_NUM_DEVICES"}, "'{}' will not do; give a whole number", given);
    return static_cast<int>(count);
  }
  ptrdiff_t most = 1;
  for (const Backend& backend : backends()) {
    try {
      const std::vector<DeviceInfo> devices = backend.devices();
      most = std::max(most, std::count_if(devices.begin(), devices.end(), std::mem_fn(&DeviceInfo::is_gpu)));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has none
    }
  }
  return static_cast<int>(most);
}

Host host_for(const ComparisonRequest& request) {
  return {request.devices ? *request.devices : devices_here(), request.tiers.empty() ? Host{}.tiers : request.tiers};
}

int report_comparison(const Request& request, const ComparisonRequest& comparing,
                      const std::function<Comparison(const Setting&)>& compare) {
  require_destinations(request.destinations, {comparing.targets.base, comparing.targets.head});
  Contents contents;
  {
    ProgressBar bar;
    Sharder sharder(request.shard.value_or(Shard{}));
    const Spawner spawner{own_executable()};
    Setting setting{.spawner = spawner,
                    .selection = request.selection,
                    .run = request.options,
                    .gate = comparing.options,
                    .sharder = request.shard ? &sharder : nullptr,
                    .on_progress = [&](auto&&... progress) { bar.show(progress...); }};
    if (comparing.timeout_s) setting.program_timeout_s = *comparing.timeout_s;
    contents.comparison = compare(setting);
  }
  return deliver_contents(request.destinations, contents);
}

}  // namespace

int gate_command(const Request& request, const ComparisonRequest& comparing) {
  GateRequest gate = comparing.gate;
  if (!gate.manifest.file.empty()) gate.manifest.host = host_for(comparing);
  return report_comparison(request, comparing, [&](const Setting& setting) { return run_gate(gate, setting); });
}

int compare_command(const Request& request, const ComparisonRequest& comparing) {
  return report_comparison(request, comparing, [&](const Setting& setting) {
    return run_compare(comparing.targets, comparing.gate.scripts, setting, comparing.force);
  });
}

int select_command(const ComparisonRequest& request) {
  const Manifest manifest = read_manifest(find_manifest(request.gate.manifest.file));
  if (request.check) {
    for (const std::string& doubt : check_manifest(manifest)) print_to(stderr, printable(doubt) + "\n");
  }
  const Host host = host_for(request);
  std::vector<ManifestRow> rows;
  for (const ManifestRow& row : manifest.rows) {
    const std::string why = why_skipped(row, host);
    if (why.empty()) rows.push_back(row);
    if (!why.empty() && !request.quiet)
      print_to(stderr, printable_line(fmt::format("skipped {}: {}", row.path, why)) + "\n");
  }
  for (const std::string& line : describe_rows(rows, request.what)) print_to(stdout, line + "\n");
  // A check is of the whole manifest, so it passes on a host that no row fits, unless a host was asked about.
  const bool only_checking = request.check && !request.devices && request.tiers.empty() && !manifest.rows.empty();
  if (!rows.empty() || only_checking) return 0;
  print_to(stderr, fmt::format("{}: no row is selected for {} and the tier {}; change --devices or --tier\n",
                               printable_line(display_path(manifest.file)), count_of(host.devices, "device"),
                               join(host.tiers, " or ")));
  return kNothingRan;
}

}  // namespace kgauge
