// Takes a job's cases through their workers.
#pragma once

#include <set>
#include "run/job.h"

namespace kgauge {

// Is told how far a stage has come, and what is being worked on.
using OnProgress = std::function<void(std::string_view stage, size_t done, size_t total, const std::string& item)>;

// The stage in which a device waits for a compiler.
constexpr const char* kCompiling = "compiling";

// No two of these calls overlap. Cases go by their places in the job.
struct RunHooks {
  OnProgress on_progress = [](auto&&...) {};
  // The case's result, if an earlier run has it.
  std::function<std::optional<Result>(size_t)> earlier = [](size_t) { return std::nullopt; };
  // Gets each new result as soon as it is there, which is before it has a roofline, and the digest of its builds.
  std::function<void(size_t, Result&, const std::string&)> on_result = [](auto&&...) {};
};

struct JobResults {
  std::vector<Result> results;     // in the order of the cases. After Ctrl-C, those that were finished
  std::vector<int64_t> positions;  // of each, in the suite before it was split
  std::vector<Ceilings> ceilings;  // of the devices on which something was timed
  std::set<std::string> inputs;    // the user's files that the cases read
};

JobResults run_job(const Job& job, const RunHooks& hooks);

// The command that runs this case alone.
std::string repeat_command(const Job& job, const Case& c, const std::string& target);

// The digest of each of these cases' builds, as `on_result` would get it now. Whatever has changed is compiled for
// that.
Strings build_digests(const Job& job, const std::vector<size_t>& cases);

}  // namespace kgauge
