// Spreads independent work over the processor's cores.
#pragma once

#include <cstdint>
#include <functional>

namespace kgauge {

// The cores that this process may run on.
int usable_cores();

// Calls `work(i)` for each i below `count`, on up to `threads` threads that end with the call: none is left spinning
// beside a timed kernel. The first exception ends the work, and is rethrown.
void parallel_for(int64_t count, const std::function<void(int64_t)>& work, int threads = usable_cores());

}  // namespace kgauge
