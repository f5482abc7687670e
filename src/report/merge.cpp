#include "report/merge.h"

#include <algorithm>
#include <map>

#include "report/sections.h"

namespace kgauge {
namespace {

template <typename Document>
struct Part {
  std::string file;
  Document document;
};

template <typename Document>
void require_whole_suites(const std::vector<Part<Document>>& parts) {
  std::map<std::pair<std::string, int>, std::map<int, std::string>> suites;  // the files, by their shards
  for (const auto& [file, document] : parts) {
    const std::optional<Shard>& shard = document.shard;
    if (!shard) continue;
    const auto [first, added] = suites[{shard->suite, shard->count}].try_emplace(shard->index, file);
    if (!added)
      fail({file}, "shard {}/{} is repeated: {} is that shard too; name each shard once", shard->index, shard->count,
           first->second);
  }
  // The suite with the most shards here is most likely the one that was meant.
  std::vector<std::pair<std::pair<std::string, int>, std::map<int, std::string>>> fullest(suites.begin(), suites.end());
  std::stable_sort(fullest.begin(), fullest.end(), [](auto& a, auto& b) { return a.second.size() > b.second.size(); });
  for (const auto& [suite, files] : fullest) {
    constexpr size_t kMostNamed = 10;
    const int count = suite.second;
    Strings missing;
    for (int index = 1; index <= count && missing.size() <= kMostNamed; ++index) {
      if (!files.contains(index))
        missing.push_back(missing.size() < kMostNamed ? fmt::format("{}/{}", index, count) : "..");
    }
    if (missing.empty()) continue;
    const auto& other = fullest[fullest[0].first == suite ? fullest.size() - 1 : 0];
    fail({files.begin()->second}, "{} {} of this suite {} missing; {}", missing.size() > 1 ? "shards" : "shard",
         join(missing, ", "), missing.size() > 1 ? "are" : "is",
         other.first == suite ? "run what is missing, and name every shard's file"
                              : other.second.begin()->second +
                                    " is of another split, or of other specs, sources or flags: run all shards alike");
  }
}

class CaseRegister {
 public:
  void enter(const CaseName& name, const std::string& file) {
    const auto [first, added] = files_.try_emplace({name.id, name.device}, &file);
    if (added) return;
    fail({file},
         "the case {}{} is repeated: {} has it too; name one of the files, or set two runs side by side with `kgauge "
         "compare`",
         name.id, name.device.empty() ? "" : " on " + name.device, *first->second);
  }

 private:
  std::map<std::pair<std::string, std::string>, const std::string*> files_;
};

template <typename Document>
void merge_machines(const Document& part, Document& whole) {
  append(whole.machines, part.machines);
  for (const DeviceInfo& device : part.devices)
    add_unique_by(whole.devices, device, &DeviceInfo::id, &DeviceInfo::name);
}

// In the order of their suites, with the cases of one table together.
std::vector<Result> in_order(std::vector<Part<Report>>& parts) {
  std::map<std::string, int64_t> suites;
  std::vector<std::pair<std::array<int64_t, 2>, Result*>> places;
  for (auto& [file, report] : parts) {
    const int64_t suite = suites.try_emplace(report.shard ? report.shard->suite : file, suites.size()).first->second;
    for (size_t i = 0; i < report.results.size(); ++i)
      places.push_back({{suite, report.shard ? report.shard->positions[i] : 0}, &report.results[i]});
  }
  const auto sort = [&] {
    std::stable_sort(places.begin(), places.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  };
  sort();
  std::map<Strings, int64_t> sections;
  for (auto& [place, result] : places)
    place = {sections.try_emplace(section_key(*result), sections.size()).first->second};
  if (parts.size() > 1) sort();
  std::vector<Result> results;
  results.reserve(places.size());
  for (const auto& [place, result] : places) results.push_back(std::move(*result));
  return results;
}

Report merge_runs(std::vector<Part<Report>> parts) {
  require_whole_suites(parts);
  Report whole{.timed = false, .pairing = parts[0].document.pairing};
  CaseRegister cases;
  for (const auto& [file, report] : parts) {
    if (report.shard && report.not_run > 0) {
      fail({file}, "shard {}/{} was interrupted, and {} missing; run it again with --resume", report.shard->index,
           report.shard->count,
           count_of(static_cast<int64_t>(report.not_run), "case") + (report.not_run > 1 ? " are" : " is"));
    }
    for (const Result& result : report.results) {
      // The searches of two shards may have a finalist in common, and so its [check] shapes.
      if (result.timed || report.tunings.empty()) cases.enter(result, file);
    }
    merge_machines(report, whole);
    for (const Ceilings& ceilings : report.ceilings)
      add_unique_by(whole.ceilings, ceilings, &Ceilings::device, &Ceilings::name);
    if (whole.baseline.empty()) whole.baseline = report.baseline;
    if (whole.pairing != report.pairing) whole.pairing.clear();
    whole.timed |= report.timed;
    whole.not_run += report.not_run;
    for (const Tuning& tuning : report.tunings) {
      const auto same = std::find_if(
          whole.tunings.begin(), whole.tunings.end(), [&, is_shard = report.shard.has_value()](const Tuning& other) {
            return is_shard && other.id() == tuning.id() && other.device_name == tuning.device_name;
          });
      same != whole.tunings.end() ? same->join(tuning) : whole.tunings.push_back(tuning);
    }
    for (const Exclusion& each : report.exclusions)
      add_unique_by(whole.exclusions, each, &Exclusion::benchmark, &Exclusion::kernel, &Exclusion::device);
  }
  whole.results = in_order(parts);
  if (parts.size() > 1) settle_unfit_variants(whole.results);
  return whole;
}

// Numbers count by their value: n=64 comes before n=128.
std::string natural_key(const std::string& text) {
  std::string key;
  for (size_t at = 0; at < text.size();) {
    const size_t digits = std::min(text.find_first_not_of("0123456789", at), text.size()) - at;
    if (digits > 0) key += fmt::format("{:04}", digits);
    key += text.substr(at, std::max<size_t>(digits, 1));
    at += std::max<size_t>(digits, 1);
  }
  return key;
}

Comparison merge_comparisons(std::vector<Part<Comparison>> parts) {
  require_whole_suites(parts);
  const auto terms = [](const Comparison& c) {
    return fmt::format("{} against {} at a threshold of {:g}%", c.head, c.base, 100 * c.options.threshold);
  };
  Comparison whole{parts[0].document.base, parts[0].document.head, parts[0].document.options};
  whole.commits = parts[0].document.commits;
  CaseRegister cases;
  std::multimap<std::string, Pair*> pairs;
  for (auto& [file, comparison] : parts) {
    if (terms(comparison) != terms(whole))
      fail({file}, "this is {}, and {} is {}; report them apart", terms(comparison), parts[0].file, terms(whole));
    if (comparison.commits && whole.commits && comparison.commits->head != whole.commits->head)
      fail({file}, "its head is at the commit {}, and that of {} at {}; report them apart", comparison.commits->head,
           parts[0].file, whole.commits->head);
    for (Pair& pair : comparison.pairs) {
      cases.enter(pair, file);
      pairs.emplace(parts.size() > 1 ? natural_key(pair.id) : "", &pair);
    }
    merge_machines(comparison, whole);
    for (const std::string& warning : comparison.warnings) add_unique(whole.warnings, warning);
  }
  for (const auto& [key, pair] : pairs) whole.pairs.push_back(std::move(*pair));
  return whole;
}

}  // namespace

Contents merge_contents(std::vector<SavedFile> files) {
  std::vector<Part<Report>> runs;
  std::vector<Part<Comparison>> comparisons;
  for (SavedFile& file : files) {
    Contents contents = std::move(file.contents);
    if (contents.run) runs.push_back({file.name, std::move(*contents.run)});
    if (contents.comparison) comparisons.push_back({file.name, std::move(*contents.comparison)});
  }
  Contents merged;
  if (!runs.empty()) merged.run = merge_runs(std::move(runs));
  if (!comparisons.empty()) merged.comparison = merge_comparisons(std::move(comparisons));
  return merged;
}

}  // namespace kgauge
