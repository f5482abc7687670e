#include "measure/idle_threads.h"

#include <ctime>

#include "base/clock.h"

namespace kgauge {

Lingering wait_for_idle_threads() {
  // The system adds up the time of other threads only every few milliseconds. OpenBLAS spins for about 0.1 s, and
  // Intel's and LLVM's OpenMP for 0.2 s.
  constexpr double kLookS = 0.01;
  constexpr int kMostLooks = 50;
  // In cores. GNU's OpenMP spins for only a part of one look.
  constexpr double kBusyShare = 0.25, kBrieflyBusyShare = 0.05;
  for (int look = 0; look < kMostLooks; ++look) {
    const std::clock_t before = std::clock();
    sleep_s(kLookS);
    const double share = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / kLookS;
    if (share < kBusyShare) return {look == 0 && share < kBrieflyBusyShare ? 0 : kLookS * (look + 1)};
  }
  return {kLookS * kMostLooks, false};
}

}  // namespace kgauge
