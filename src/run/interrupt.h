// Ctrl-C, as a flag that the run loop looks at.
#pragma once

#include "base/process.h"

namespace kgauge {

// From now on SIGINT, SIGTERM and SIGHUP only raise the flag.
void catch_interrupts();
// The signal that came, or 0.
int interrupted();

// For work that has nothing to keep, and only cleans up.
struct Interrupted {};
inline void throw_if_interrupted() {
  if (interrupted() != 0) throw Interrupted{};
}
// run_watched, which Ctrl-C ends with Interrupted.
Watched run_interruptible(const Command& command, double timeout_s, const Path& named_pipe = {});

}  // namespace kgauge
