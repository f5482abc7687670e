#include "cli/commands.h"

#include "cli/output.h"
#include "cli/progress.h"
#include "report/json.h"
#include "report/table.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

void explain_empty_selection(const Selection& selection) {
  print_to(stderr, selection.filters.empty()
                       ? "no kernel here is for the chosen devices; see `kgauge list`, without --device\n"
                       : "no case matches --filter; see `kgauge list` for the ids, and put * around a part of one\n");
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
  if (!request.options.verify.dump_folder.empty())
    require_writable(Path(request.options.verify.dump_folder) / "tensor.npy");
  Job job(own_executable(), request.selection, request.options);
  check_baseline(request.baseline, job.cases());
  Report report{.devices = job.devices(), .baseline = request.baseline, .timed = request.options.timed};
  {
    const ProgressBar bar;
    report.results = job.run([&](auto&&... progress) { bar.show(progress...); });
  }
  report.not_run = job.cases().size() - report.results.size();
  if (job.cases().empty()) explain_empty_selection(request.selection);
  print_to(stderr, errors_text(report));
  deliver(request.json_path, job.cases().empty() ? "" : report_text(report), [&] { return report_json(report); });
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
