#include "cli/commands.h"

#include <algorithm>
#include <iostream>
#include <sstream>

#include "cli/journal.h"
#include "cli/progress.h"
#include "model/reader.h"
#include "report/columns.h"
#include "report/formats.h"
#include "report/hub.h"
#include "report/json.h"
#include "report/merge.h"
#include "report/problem_sets.h"
#include "report/table.h"
#include "run/fingerprint.h"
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

template <typename Named>
void check_baseline(const std::string& baseline, const std::vector<Named>& cases) {
  std::set<std::string> kernels;
  for (const CaseName& c : cases) kernels.insert(c.kernel);
  if (baseline.empty() || cases.empty() || kernels.contains(baseline)) return;
  fail({"--baseline"}, "no selected kernel is named '{}'; {}", baseline,
       suggest(baseline, {kernels.begin(), kernels.end()}));
}

// Leaves the job its own part of the suite, and says why if that is nothing.
std::optional<Shard> take_share(Job& job, const Request& request) {
  const bool suite_is_empty = job.cases().empty();
  std::optional<Sharder> sharder;
  if (request.shard) sharder.emplace(*request.shard).agree_on(options_digest(request.options));
  split_run(job, sharder ? &*sharder : nullptr);
  if (suite_is_empty && job.exclusions().empty()) explain_empty_selection(request.selection);
  if (!suite_is_empty && job.cases().empty())
    print_to(stderr, "this shard holds no case, because the suite has fewer cases than shards\n");
  return sharder ? std::optional(sharder->shard()) : std::nullopt;
}

void explain_resuming(const Journal& journal, size_t cases) {
  print_to(stderr, fmt::format("resuming: {} of {} done already{}\n", journal.carried(),
                               count_of(static_cast<int64_t>(cases), "case"),
                               journal.dropped() == 0
                                   ? ""
                                   : fmt::format("; {} left out, for a change of code, flags or device",
                                                 count_of(static_cast<int64_t>(journal.dropped()), "earlier result"))));
}

// Pipes will do too.
std::string read_saved_text(const std::string& file) {
  constexpr uintmax_t kHopelessBytes = uintmax_t{4} << 30;
  if (is_folder(file)) fail({file}, "this is a folder; name the files in it, as in {}/*.json", shell_quote(file));
  if (is_file(file) && std::filesystem::file_size(file) > kHopelessBytes)
    fail({file, 1}, "this is far too large to be saved results; name a JSON file");
  std::error_code ignored;
  if (file != "-" && !std::filesystem::is_fifo(file, ignored)) return blame({file}, [&] { return read_file(file); });
  std::ostringstream text;
  text << (file == "-" ? std::cin.rdbuf() : std::ifstream(file, std::ios::binary).rdbuf());
  return std::move(text).str();
}

}  // namespace

int run_command(const Request& request) {
  Destinations destinations = request.destinations;
  if (request.bare_json) destinations["--json"] = "-";
  require_destinations(destinations);
  if (!request.options.verify.dump_folder.empty())
    require_writable(Path(request.options.verify.dump_folder) / "tensor.npy");
  const Spawner spawner{own_executable()};
  Job job(spawner, request.selection, request.options);
  check_baseline(request.baseline, job.cases());
  Contents contents{Report{.devices = job.devices(),
                           .baseline = request.baseline,
                           .timed = request.options.timed,
                           .exclusions = job.exclusions()}};
  Report& report = *contents.run;
  const bool scripted = !job.script_facts().empty();
  const auto is_reference = [](const Case& c) { return c.kernel == kReferenceKernel; };
  if (scripted && report.baseline.empty() && std::any_of(job.cases().begin(), job.cases().end(), is_reference))
    report.baseline = kReferenceKernel;
  report.shard = take_share(job, request);
  throw_if_interrupted();

  std::optional<Journal> journal;
  if (!request.selection.in_round)
    journal.emplace(job, destinations.contains("--json") ? destinations.at("--json") : "", request.resume);
  if (journal && request.resume) explain_resuming(*journal, job.cases().size());
  {
    ProgressBar bar;
    RunHooks hooks{[&](auto&&... progress) { bar.show(progress...); }};
    if (journal) journal->attach(hooks);
    hooks.on_result = [&, record = hooks.on_result](size_t index, Result& result, const std::string& builds) {
      record(index, result, builds);
      bar.add(result);
    };
    JobResults outcome = run_job(job, hooks);
    report.results = std::move(outcome.results);
    report.ceilings = std::move(outcome.ceilings);
    if (report.shard) report.shard->positions = std::move(outcome.positions);
  }
  report.not_run = job.cases().size() - report.results.size();

  print_to(stderr, errors_text(report));
  const Scope& facts = job.script_facts();
  const bool is_empty = job.cases().empty() && job.exclusions().empty();
  deliver(destinations,
          is_empty ? "" : shown_text(contents, destinations, request.verbose) + fast_p_text(report, facts),
          [&](const std::string& flag) {
            if (flag != "--output" && !(flag == "--json" && request.bare_json && scripted))
              return rendered(contents, flag);
            return is_problem_set(facts) ? problem_set_json(report, facts) : hub_json(report, facts);
          });
  if (journal) journal->finish(report.not_run == 0);
  if (report.not_run == 0) return exit_code(report);
  if (journal && !request.resume) print_to(stderr, "to go on from here, run the same command with --resume\n");
  return kSignalExitBase + interrupted();
}

int list_command(const Request& request) {
  require_destinations(request.destinations);
  const Spawner spawner{own_executable()};
  Job job(spawner, request.selection, request.options);
  throw_if_interrupted();
  take_share(job, request);
  deliver(request.destinations, uses_standard_output(request.destinations) ? "" : cases_text(job.cases()),
          [&](auto&) { return cases_json(job.cases(), job.exclusions(), job.devices()); });
  print_to(stderr, exclusions_text(job.exclusions()));
  return job.cases().empty() ? kNothingRan : 0;
}

int report_command(const Request& request, const Strings& files) {
  require_destinations(request.destinations, files);
  std::vector<SavedFile> saved;
  for (const std::string& file : files) {
    const std::string name = file == "-" ? "standard input" : file;
    saved.push_back({name, read_contents(read_saved_text(file), name)});
  }
  Contents contents = merge_contents(std::move(saved));
  for (const Format& format : formats()) {
    if (!request.destinations.contains(format.flag) || !contents.comparison) continue;
    if (format.holds == Format::Holds::Runs)
      fail({format.flag}, "this format holds no verdicts; name only the results of `kgauge run`");
    if (format.holds == Format::Holds::Either && contents.run)
      fail({format.flag}, "this format holds runs or comparisons, and not both; report them apart");
  }
  if (contents.run && !request.baseline.empty()) {
    check_baseline(request.baseline, contents.run->results);
    contents.run->baseline = request.baseline;
  }
  return deliver_contents(request.destinations, contents, request.verbose);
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
  require_destinations(request.destinations);
  std::vector<DeviceInfo> devices;
  std::vector<std::pair<std::string, std::string>> absent;
  for (const Backend& backend : backends()) {
    try {
      append(devices, backend.devices());
    } catch (const Error& error) {
      absent.emplace_back(backend.name, error.what());
    }
  }
  deliver(request.destinations, uses_standard_output(request.destinations) ? "" : devices_text(devices, absent),
          [&](auto&) { return devices_json(devices, absent); });
  return 0;
}

}  // namespace kgauge
