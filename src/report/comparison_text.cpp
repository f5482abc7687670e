#include "report/comparison_text.h"

#include <algorithm>
#include <cmath>

#include "model/result.h"
#include "report/columns.h"
#include "stats/summary.h"

namespace kgauge {
namespace {

std::string percent_of(double log_ratio) { return fmt::format("{:+.2f}%", 100 * std::expm1(log_ratio)); }

std::string verdict_cell(const Pair& pair) { return pair.verdict ? name_of(*pair.verdict) : "skipped"; }

std::string case_title(const Pair& pair, const Comparison& comparison) {
  const bool several = comparison.devices.size() != 1 || pair.device != comparison.devices[0].id;
  return pair.id + (several && !pair.device.empty() ? " on " + pair.device : "");
}

// So that it can be pasted, a command is not wrapped.
std::string footnote_text(size_t number, const std::string& remark) {
  const size_t command = std::min(remark.rfind(kRepeatWith), remark.size());
  std::string text = wrapped(remark.substr(0, command), 4);
  const std::string mark = fmt::format("{:<3} ", fmt::format("[{}]", number));
  text.replace(0, std::min<size_t>(text.size(), 4), mark);
  return command == remark.size() ? text : text + "    " + printable_line(remark.substr(command + 1)) + "\n";
}

}  // namespace

std::string comparison_title(const Comparison& comparison) {
  Strings devices;
  for (const DeviceInfo& device : comparison.devices) devices.push_back(fmt::format("{} ({})", device.id, device.name));
  const std::string pairings = pairings_of(comparison);
  return fmt::format("{} against {}{}{}; threshold {:g}%{}{}", comparison.head, comparison.base,
                     devices.empty() ? "" : " on ", join(devices, ", "), 100 * comparison.options.threshold,
                     pairings.empty() ? "" : "; ", pairings);
}

Strings verdict_header() { return {"case", "verdict", "base µs", "head µs", "change", "interval", "trials"}; }

Strings verdict_row(const Pair& pair, const Comparison& comparison) {
  Strings cells{case_title(pair, comparison), verdict_cell(pair)};
  for (const Side* side : {&pair.base, &pair.head})
    cells.push_back(side->times_us.empty() ? "-" : four_digits(median_of(side->times_us)));
  const std::optional<Change>& change = pair.change;
  cells.push_back(change ? percent_of(change->estimate) : "-");
  cells.push_back(pair.smallest_detectable() ? percent_of(change->low) + " to " + percent_of(change->high) : "-");
  cells.push_back(change ? std::to_string(pair.trials()) : "-");
  return cells;
}

Strings remarks_on(const Pair& pair) {
  Strings remarks{pair.reason};
  if (pair.verdict == Verdict::Missing)
    remarks[0] += pair.blocks ? "; if that is meant, name it in --allow-missing" : "; allowed by --allow-missing";
  if (pair.verdict == Verdict::Weakened)
    remarks[0] += pair.blocks ? "; if that is meant, name it in --allow-weakened" : "; allowed by --allow-weakened";
  if (pair.change && pair.base.variant != pair.head.variant) {
    const auto shown = [](const Side& side) { return side.variant.empty() ? "the only one" : side.variant; };
    remarks.push_back(fmt::format("the best variant was {}, and is {}", shown(pair.base), shown(pair.head)));
  }
  append(remarks, pair.notes);
  std::erase(remarks, "");
  return remarks;
}

std::string pairings_of(const Comparison& comparison) {
  Strings names;
  for (const Pair& pair : comparison.pairs) add_unique(names, name_of(pair.pairing));
  return join(names, "+");
}

std::string comparison_summary(const Comparison& comparison) {
  std::map<std::optional<Verdict>, int64_t> counts;
  int64_t blocking = 0;
  for (const Pair& pair : comparison.pairs) {
    ++counts[pair.verdict];
    blocking += pair.blocks ? 1 : 0;
  }
  Strings parts;
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, verdict ? name_of(*verdict) : "skipped"));
  const auto cases = static_cast<int64_t>(comparison.pairs.size());
  const int64_t verdicts = cases - counts[std::nullopt];
  const int64_t uncompared = counts[Verdict::New] + counts[Verdict::Missing];
  const std::optional<Shard>& shard = comparison.shard;
  std::string text = shard ? fmt::format("Shard {}/{}, ", shard->index, shard->count) : "";
  text += fmt::format("{}{}{}.", count_of(cases, "case"), parts.empty() ? "" : ": ", join(parts, ", "));
  if (verdicts == 0) return text + " There is no verdict, because nothing ran.";
  if (uncompared == verdicts) {
    text += " Nothing was compared.";
  } else if (counts[Verdict::Noisy] + uncompared == verdicts) {
    text += " Nothing was shown: every comparison was too noisy to decide.";
  }
  return text + (blocking > 0 ? fmt::format(" Blocked by {}.", count_of(blocking, "case")) : " Nothing blocks.");
}

std::string comparison_text(const Comparison& comparison, bool colour) {
  std::vector<Strings> rows{verdict_header()};
  std::map<std::string, size_t> numbers;
  std::string footnotes;
  for (const Pair& pair : comparison.pairs) {
    Strings marks;
    for (const std::string& remark : remarks_on(pair)) {
      const auto [place, added] = numbers.try_emplace(remark, numbers.size() + 1);
      if (added) footnotes += footnote_text(place->second, remark);
      marks.push_back(std::to_string(place->second));
    }
    rows.push_back(verdict_row(pair, comparison));
    if (!marks.empty()) rows.back()[1] += " [" + join(marks, ",") + "]";
  }
  return wrapped(printable_line(comparison_title(comparison)), 0) + (rows.size() > 1 ? aligned(rows, 2, colour) : "") +
         footnotes + "\n" + wrapped(comparison_summary(comparison), 0);
}

}  // namespace kgauge
