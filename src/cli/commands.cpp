#include "cli/commands.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/progress.h"
#include "report/json.h"
#include "report/table.h"
#include "run/interrupt.h"

namespace kgauge {
namespace {

constexpr int kNothingRan = 3;
constexpr int kSignalExitBase = 128;

bool json_on_stdout(const Request& request) { return request.json_path == "-" || request.json_path == "/dev/stdout"; }

void require_json_path(const Request& request) {
  if (!request.json_path.empty() && !json_on_stdout(request)) require_writable(request.json_path);
}

void print_to(std::FILE* stream, const std::string& text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && errno != EPIPE && stream == stdout)
    fail({}, "cannot write to standard output: {}; send it somewhere else", std::strerror(errno));
}

// The text comes first, so that nothing is lost if the file cannot be written. It gives way to JSON on standard output.
void deliver(const Request& request, const std::string& text, const std::function<std::string()>& json) {
  print_to(json_on_stdout(request) ? stderr : stdout, text);
  if (json_on_stdout(request)) return print_to(stdout, json());
  if (!request.json_path.empty()) write_file(request.json_path, json());
}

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
  require_json_path(request);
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
  deliver(request, job.cases().empty() ? "" : report_text(report), [&] { return report_json(report); });
  return report.not_run > 0 ? kSignalExitBase + interrupted() : exit_code(report);
}

int list_command(const Request& request) {
  require_json_path(request);
  Job job(own_executable(), request.selection, request.options);
  if (interrupted() != 0) return kSignalExitBase + interrupted();
  if (job.cases().empty()) explain_empty_selection(request.selection);
  deliver(request, json_on_stdout(request) ? "" : cases_text(job.cases()),
          [&] { return cases_json(job.cases(), job.devices()); });
  return job.cases().empty() ? kNothingRan : 0;
}

int devices_command(const Request& request) {
  require_json_path(request);
  std::vector<DeviceInfo> devices;
  std::vector<std::pair<std::string, std::string>> absent;
  for (const Backend& backend : backends()) {
    try {
      append(devices, backend.devices());
    } catch (const Error& error) {
      absent.emplace_back(backend.name, error.what());
    }
  }
  deliver(request, json_on_stdout(request) ? "" : devices_text(devices, absent),
          [&] { return devices_json(devices, absent); });
  return 0;
}

}  // namespace kgauge
