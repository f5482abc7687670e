#include "gate/saved.h"

#include <algorithm>
#include <cmath>

#include "gate/outputs.h"
#include "gate/variants.h"
#include "gate/verdicts.h"

namespace kgauge {
namespace {

constexpr double kSavedFalseAlarms = 0.01;  // for a whole suite
// One run says nothing of how far the next may differ, however many samples it took. This much is allowed for that, and
// this many of its own standard deviations.
constexpr double kBetweenRuns = 0.05, kSpreadsAllowed = 2;

Recording read_saved(const std::string& file) {
  constexpr uintmax_t kHopelessBytes = uintmax_t{2} << 30;
  if (is_file(file) && std::filesystem::file_size(file) > kHopelessBytes)
    fail({file, 1}, "this is far too large to be saved results; name a log or a JSON file");
  const std::string text = blame({file}, [&] { return read_file(file); });
  if (is_utf16(text)) fail({file, 1}, "this is UTF-16; save it as UTF-8");
  Recording recording = read_recording(text, file);
  if (recording.format == ResultFormat::None) {
    fail(
        {file, 1},
        "there is no result in this file; give JSON from kgauge, Google Benchmark or nvbench, or a log with lines like "
        "\"LABEL: 0.1234 ms PASS\"");
  }
  return recording;
}

std::vector<double> logarithms(std::vector<double> times_us) {
  for (double& time_us : times_us) time_us = std::log(time_us);
  return times_us;
}

Change saved_change(const Pair& pair, const TestLevel& level) {
  const Change change = unpaired_change(logarithms(pair.base.times_us), logarithms(pair.head.times_us), level);
  if (std::isfinite(change.low) || !pair.base.spread || !pair.head.spread) return change;
  const double allowance = kBetweenRuns + kSpreadsAllowed * std::hypot(*pair.base.spread, *pair.head.spread);
  return Change{change.estimate, change.estimate, change.estimate}.widened(allowance);
}

Strings devices_in(const Recording& recording) {
  Strings devices;
  for (const CaseName& name : recording.names()) add_unique(devices, name.device);
  return devices;
}

std::string difference_between(const Both<Recording>& recordings) {
  const auto& [base, head] = recordings;
  if (base.format != head.format)
    return fmt::format("the format changed from {} to {}", name_of(base.format), name_of(head.format));
  const Strings before = devices_in(base);
  const Strings after = devices_in(head);
  if (!before.empty() && !after.empty() &&
      std::find_first_of(before.begin(), before.end(), after.begin(), after.end()) == before.end())
    return fmt::format("the device changed from {} to {}", join(before, ", "), join(after, ", "));
  std::string difference = first_difference(base.facts, head.facts);
  for (const CaseName& name : head.names()) {
    const Pair pair = pair_of(name, recordings);
    if (difference.empty()) difference = first_difference(pair.base.method, pair.head.method);
  }
  return difference;
}

}  // namespace

Comparison compare_saved(const Both<std::string>& files, const Setting& setting, bool force) {
  Both<Recording> recordings{read_saved(files.base), read_saved(files.head)};
  Comparison comparison{files.base, files.head, setting.gate};
  comparison.warnings = {
      "saved files are not paired: whatever changed on the machine between the two runs counts as a change in the "
      "code"};
  const std::string difference = difference_between(recordings);
  if (!difference.empty()) {
    if (!force)
      fail({files.head}, "this cannot be compared with {}, because {}; measure both alike, or add --force", files.base,
           difference);
    comparison.warnings.push_back("compared by force, although " + difference);
    if (devices_in(recordings.base).size() == 1 && devices_in(recordings.head).size() == 1)
      recordings.base.rename([device = devices_in(recordings.head)[0]](CaseName& name) { name.device = device; });
  }
  if (!recordings.base.names_device || !recordings.head.names_device)
    comparison.warnings.emplace_back("the files do not both name their device, so it may not be the same");

  recordings.base.adopt_names(recordings.head);
  for (const CaseName& name : names_in(recordings)) {
    if (!matches_filters(name, setting.selection.filters)) continue;
    Pair& pair = comparison.pairs.emplace_back(pair_of(name, recordings));
    pair.identical = difference.empty() && has_same_code(pair);
  }
  const auto tested = std::count_if(comparison.pairs.begin(), comparison.pairs.end(), std::mem_fn(&Pair::is_open));
  for (Pair& pair : comparison.pairs) {
    if (!pair.is_open()) continue;
    pair.change = saved_change(
        pair, {kSavedFalseAlarms / static_cast<double>(tested), setting.gate.threshold, pair.rounding_margin()});
  }
  conclude(comparison);
  return comparison;
}

}  // namespace kgauge
