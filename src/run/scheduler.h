// Feeds one device's worker. It pulls work as it needs it, has that compiled ahead, and runs whatever is ready.
#pragma once

#include "run/builders.h"
#include "run/supervisor.h"

namespace kgauge {

// The cases of a task that has yet to run. They outlive the scheduler.
struct Pending {
  std::vector<const Case*> cases;
};

struct WorkSource {
  // Nothing if there is no more for now. The work is done once all that was given has run.
  std::function<std::optional<Pending>()> next;
  // The worker starts on it, or else waits for its compiler.
  std::function<void(const Pending&, bool running)> on_progress;
  std::function<void(const Pending&, Results, const Builds&)> on_results;
  // May change a task that is about to run, or give its results, so that it need not.
  std::function<std::optional<Results>(Task&, const Builds&)> before_run = [](auto&&...) { return std::nullopt; };
  // Whether to drop the work that has not run.
  std::function<bool()> gives_up = [] { return false; };
  // Many cases share a build, so it takes this many to keep all cores compiling.
  size_t most_ahead = 1024;
};

// Returns when the work is done, or after Ctrl-C.
void schedule(const WorkSource& source, Supervisor& supervisor, Builders& builders);

}  // namespace kgauge
