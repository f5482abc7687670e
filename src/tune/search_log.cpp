#include "tune/search_log.h"

#include "base/cache.h"

namespace kgauge {
namespace {

struct LoggedVariant {
  Choice choice;
  Result result;
};
KGAUGE_FIELDS(LoggedVariant, choice, result)

}  // namespace

SearchLog::SearchLog(const Subject& subject, const SearchLimits& limits)
    : fingerprinter_(subject.job()),
      assignment_{subject.supervisors()[0], subject.spec().target, spec_digest(subject.spec())} {
  // A choice means something only in the lists that it was made from.
  Strings parts{subject.spec().folder, subject.name().id, subject.name().device, limits.part};
  for (const Sweep::Group& group : subject.kernel().variants.groups()) parts.push_back(packed(group.rows));
  const Path path = cache_folder() / "journals" / digest(parts);
  std::string kept;
  for (const std::string& line : split(limits.resume ? try_read_file(path).value_or("") : "", '\n')) {
    try {
      auto logged = parsed<LoggedVariant>(line);
      add_unique(earlier_choices_, logged.choice);
      const std::string fingerprint = logged.result.fingerprint;
      earlier_[fingerprint] = std::move(logged.result);
      kept += line + "\n";
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the last line may be cut short
    }
  }
  try {
    write_file(path, kept);
    file_.open(path, std::ios::app | std::ios::binary);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only --resume would miss it
  }
}

// Any device of a pool may get the variant next time.
std::string SearchLog::fingerprint_of(Case c, const Builds& builds) {
  c.device = assignment_.supervisor->device().info.id;
  return fingerprinter_.of(c, assignment_) + "-" + digest_of(builds);
}

std::optional<Result> SearchLog::earlier(const Case& c, const Builds& builds) {
  const auto found = earlier_.find(fingerprint_of(c, builds));
  return found == earlier_.end() ? std::nullopt : std::optional(found->second);
}

void SearchLog::add(const Choice& choice, const Case& c, const Builds& builds, Result result) {
  result.fingerprint = fingerprint_of(c, builds);
  // An error, or a worker's death, may be the machine's. Such a variant is tried again.
  if (result.status == Status::Error || result.cause == Cause::Killed) result.fingerprint.clear();
  if (result.fingerprint.empty() || !earlier_.contains(result.fingerprint))
    file_ << json_by(visitor_of(LoggedVariant{choice, std::move(result)})) << std::flush;
}

}  // namespace kgauge
