#include "cli/journal.h"

#include <set>

#include "base/cache.h"
#include "cli/output.h"
#include "model/reader.h"
#include "run/fingerprint.h"

namespace kgauge {
namespace {

// An error may be the machine's. So may a worker's death: a scheduler that ends a job can reach the worker first.
bool is_final(const Result& result) {
  return result.cause != Cause::Killed && result.status != Status::Error && result.status != Status::Skipped;
}

bool can_hold_journal(const std::string& json_path) {
  std::error_code ignored;
  return !json_path.empty() && !is_standard_output(json_path) &&
         !std::filesystem::is_other(std::filesystem::status(json_path, ignored));
}

Path journal_in_cache(const Job& job) {
  Strings parts{std::filesystem::current_path(), options_digest(job.options())};
  for (const Case& c : job.cases()) append(parts, {c.id, c.device});
  return cache_folder() / "journals" / digest(parts);
}

}  // namespace

Journal::Journal(const Job& job, const std::string& json_path, bool resume)
    : fingerprints_(fingerprints(job)),
      beside_json_(can_hold_journal(json_path)),
      path_(beside_json_ ? Path(json_path + ".journal") : journal_in_cache(job)) {
  // A fingerprint is that of the case, and then the digest of its builds.
  std::map<std::string, Result> earlier;
  for (Result& result : resume ? read_earlier(json_path) : std::vector<Result>{}) {
    if (!is_final(result)) continue;
    ++dropped_;
    const std::string of_case = split(result.fingerprint, '-')[0];
    earlier[of_case] = std::move(result);
  }
  std::vector<size_t> candidates;
  for (size_t i = 0; i < fingerprints_.size(); ++i) {
    if (earlier.contains(fingerprints_[i])) candidates.push_back(i);
  }
  const Strings builds = build_digests(job, candidates);
  std::string lines;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const std::string& of_case = fingerprints_[candidates[i]];
    Result& result = earlier[of_case];
    if (result.fingerprint != of_case + "-" + builds[i]) continue;
    if (!job.options().roofline) result.roofline.reset();
    lines += json_by(visitor_of(result));
    carried_.emplace(candidates[i], std::move(result));
    --dropped_;
  }
  try {
    write_file(path_, lines);
    file_.open(path_, std::ios::app | std::ios::binary);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only --resume would miss it
  }
}

// A journal is of a later run than the JSON beside it. Its last line may be cut short.
std::vector<Result> Journal::read_earlier(const std::string& json_path) const {
  std::vector<Result> results;
  if (const std::optional<std::string> text = try_read_file(path_)) {
    for (const std::string& line : split(*text, '\n')) {
      try {
        results.push_back(parsed<Result>(line));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its case runs again
      }
    }
  } else if (const std::string saved = beside_json_ ? try_read_file(json_path).value_or("") : ""; !saved.empty()) {
    Contents contents = read_contents(saved, json_path);
    if (!contents.run) fail({json_path}, "this is a comparison, and no run to resume; give --json another file");
    results = std::move(contents.run->results);
  }
  return results;
}

void Journal::attach(RunHooks& hooks) {
  hooks.earlier = [this](size_t index) {
    auto found = carried_.extract(index);
    return found ? std::optional(std::move(found.mapped())) : std::nullopt;
  };
  hooks.on_result = [this](size_t index, Result& result, const std::string& builds) {
    result.fingerprint = fingerprints_[index] + "-" + builds;
    if (is_final(result)) file_ << json_by(visitor_of(result)) << std::flush;
  };
}

void Journal::finish(bool whole) {
  std::error_code ignored;
  if (whole || beside_json_) std::filesystem::remove(path_, ignored);
}

}  // namespace kgauge
