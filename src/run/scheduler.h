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
  // Nothing once there is no more.
  std::function<std::optional<Pending>()> next;
  // The worker starts on it, or else waits for its compiler.
  std::function<void(const Pending&, bool running)> on_progress;
  std::function<void(const Pending&, Results, const Builds&)> on_results;
};

// Returns when the work is done, or after Ctrl-C.
void schedule(const WorkSource& source, Supervisor& supervisor, Builders& builders);

}  // namespace kgauge
