#include "cli/tune_command.h"

#include <algorithm>

#include "cli/progress.h"
#include "report/formats.h"
#include "report/table.h"
#include "report/tuning_exports.h"
#include "run/interrupt.h"
#include "tune/recorded.h"
#include "tune/tuner.h"

namespace kgauge {
namespace {

constexpr std::string_view kExportFlag = "--export";

Report tune_targets(const Request& request, const SearchLimits& limits) {
  Selection selection = request.selection;
  selection.for_search = true;
  for (const std::string& target : selection.targets) {
    if (is_script(target)) fail({target}, "a script has no params to tune; name a spec or a benchmark program");
  }
  const Spawner spawner{own_executable()};
  Job job(spawner, selection, request.options);
  throw_if_interrupted();
  ProgressBar bar;
  return tune_job(job, limits, request.shard, [&](auto&&... progress) { bar.show(progress...); });
}

}  // namespace

int tune_command(const Request& request, const TuneRequest& tuning) {
  Destinations destinations = request.destinations;
  for (const std::string& file : tuning.exports) destinations[fmt::format("{}={}", kExportFlag, file)] = file;
  require_destinations(destinations, tuning.replay.empty() ? Strings{} : Strings{tuning.replay});
  const Contents contents{tuning.replay.empty()
                              ? tune_targets(request, tuning.limits)
                              : Report{.tunings = {search_recorded(tuning.replay, tuning.limits.most_evaluations(),
                                                                   request.options.verify.seed)}}};
  const Report& report = *contents.run;
  const bool is_empty = report.tunings.empty() && report.results.empty();
  if (is_empty && interrupted() == 0) {
    print_to(stderr, request.shard
                         ? "this shard holds no variant, because there are too few for so many shards\n"
                         : "no kernel here matches --device and --filter, which for `tune` names no params\n");
  }
  // Winners that an earlier search exported are not replaced by none, or by some.
  const bool has_winner = std::any_of(report.tunings.begin(), report.tunings.end(),
                                      [](const Tuning& each) { return each.best.has_value(); });
  if (report.not_run > 0 || !has_winner)
    std::erase_if(destinations, [](const auto& each) { return each.first.starts_with(kExportFlag); });
  print_to(stderr, errors_text(report));
  deliver(
      destinations, is_empty ? "" : shown_text(contents, destinations, request.verbose), [&](const std::string& flag) {
        return flag.starts_with(kExportFlag) ? tuning_export(report, destinations.at(flag)) : rendered(contents, flag);
      });
  if (report.not_run == 0) return exit_code(report);
  print_to(stderr, "to go on from here, run the same command with --resume\n");
  return kSignalExitBase + interrupted();
}

}  // namespace kgauge
