// Takes a job's cases through their workers.
#pragma once

#include "run/job.h"

namespace kgauge {

// Is told how far a stage has come, and what is being worked on.
using OnProgress = std::function<void(std::string_view stage, size_t done, size_t total, const std::string& item)>;

// No two of these calls overlap.
struct RunHooks {
  OnProgress on_progress = [](auto&&...) {};
  // The result of the case at this place in the job, if an earlier run has it.
  std::function<std::optional<Result>(size_t)> earlier = [](size_t) { return std::nullopt; };
  // Gets each new result as soon as it is there, which is before it has a roofline.
  std::function<void(size_t, Result&)> on_result = [](size_t, Result&) {};
};

struct Outcome {
  std::vector<Result> results;     // in the order of the cases. After Ctrl-C, those that were finished
  std::vector<int64_t> positions;  // of each, in the suite before it was split
  std::vector<Ceilings> ceilings;  // of the devices on which something was timed
};

Outcome run_job(const Job& job, const RunHooks& hooks);

}  // namespace kgauge
