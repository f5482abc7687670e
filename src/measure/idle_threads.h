// A thread pool spins for a while after its work, and takes cores from whatever is timed next.
#pragma once

namespace kgauge {

struct Lingering {
  double for_s = 0;  // zero if the process was idle at once
  bool ended = true;
};

// Waits until this process's other threads are idle, or for half a second.
Lingering wait_for_idle_threads();

}  // namespace kgauge
