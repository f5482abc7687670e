#include "cli/commands.h"

#include <algorithm>

#include "cli/output.h"
#include "cli/progress.h"
#include "report/columns.h"
#include "report/hub.h"
#include "report/json.h"
#include "report/table.h"
#include "run/interrupt.h"
#include "spec/starter.h"

namespace kgauge {
namespace {

void explain_empty_selection(const Selection& selection) {
  print_to(stderr, selection.filters.empty()
                       ? "no kernel here is for the chosen devices; see `kgauge list`, without --device\n"
                       : "no case matches --filter; see `kgauge list` for the ids, and put * around a part of one\n");
}

const Backend& best_backend_here() {
  for (const Backend& backend : backends()) {
    try {
      if (backend.devices().at(0).is_gpu) return backend;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has no device
    }
  }
  return backends().back();
}

void check_baseline(const std::string& baseline, const std::vector<Case>& cases) {
  Strings kernels;
  for (const Case& c : cases) add_unique(kernels, c.kernel);
  if (baseline.empty() || cases.empty() || contains(kernels, baseline)) return;
  fail({"--baseline"}, "no selected kernel is named '{}'; {}", baseline, suggest(baseline, kernels));
}

}  // namespace

int run_command(const Request& request) {
  require_json_path(request.json_path);
  require_json_path(request.hub_json_path);
  if (!request.options.verify.dump_folder.empty())
    require_writable(Path(request.options.verify.dump_folder) / "tensor.npy");
  Job job(own_executable(), request.selection, request.options);
  check_baseline(request.baseline, job.cases());
  Report report{.devices = job.devices(), .baseline = request.baseline, .timed = request.options.timed};
  const bool scripted = !job.script_facts().empty();
  const auto is_reference = [](const Case& c) { return c.kernel == kReferenceKernel; };
  if (scripted && report.baseline.empty() && std::any_of(job.cases().begin(), job.cases().end(), is_reference))
    report.baseline = kReferenceKernel;
  {
    const ProgressBar bar;
    report.results = job.run([&](auto&&... progress) { bar.show(progress...); });
  }
  report.ceilings = job.ceilings();
  report.not_run = job.cases().size() - report.results.size();
  if (job.cases().empty()) explain_empty_selection(request.selection);
  print_to(stderr, errors_text(report));
  const auto as_hub = [&] { return hub_json(report, job.script_facts()); };
  deliver(request.bare_json ? "-" : request.json_path, job.cases().empty() ? "" : report_text(report),
          [&] { return request.bare_json && scripted ? as_hub() : report_json(report); });
  if (!request.hub_json_path.empty()) deliver(request.hub_json_path, "", as_hub);
  return report.not_run > 0 ? kSignalExitBase + interrupted() : exit_code(report);
}

int list_command(const Request& request) {
  require_json_path(request.json_path);
  Job job(own_executable(), request.selection, request.options);
  if (interrupted() != 0) return kSignalExitBase + interrupted();
  if (job.cases().empty()) explain_empty_selection(request.selection);
  deliver(request.json_path, is_standard_output(request.json_path) ? "" : cases_text(job.cases()),
          [&] { return cases_json(job.cases(), job.devices()); });
  return job.cases().empty() ? kNothingRan : 0;
}

int new_command(const NewRequest& request) {
  const Backend& backend = request.device.empty()
                               ? best_backend_here()
                               : *blame({"--device"}, [&] { return parse_device_name(request.device); }).backend;
  const std::vector<StarterFile> files = starter_files(request.op, backend);
  const auto path_of = [&](const StarterFile& file) { return (Path(request.folder) / file.name).lexically_normal(); };
  Strings names;
  for (const StarterFile& file : files) {
    names.push_back(path_of(file));
    // Two ops may share a header.
    if (std::error_code ignored; std::filesystem::exists(std::filesystem::symlink_status(names.back(), ignored)) &&
                                 try_read_file(names.back()) != file.content)
      fail({names.back()}, "this is there already; move it, or name another folder: kgauge new {} FOLDER", request.op);
  }
  for (const StarterFile& file : files) write_file(path_of(file), file.content);
  print_to(stdout, printable(fmt::format("wrote {}\nnext: kgauge run {}\n", join(names, ", "),
                                         shell_quote(names[0].starts_with('-') ? "./" + names[0] : names[0]))));
  return 0;
}

int devices_command(const Request& request) {
  require_json_path(request.json_path);
  std::vector<DeviceInfo> devices;
  std::vector<std::pair<std::string, std::string>> absent;
  for (const Backend& backend : backends()) {
    try {
      append(devices, backend.devices());
    } catch (const Error& error) {
      absent.emplace_back(backend.name, error.what());
    }
  }
  deliver(request.json_path, is_standard_output(request.json_path) ? "" : devices_text(devices, absent),
          [&] { return devices_json(devices, absent); });
  return 0;
}

}  // namespace kgauge
