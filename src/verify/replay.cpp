#include "verify/replay.h"

#include <algorithm>
#include <random>

namespace kgauge {

std::optional<ReplayTimes> find_replay(ReplayTimes first, double slack_us, uint64_t seed,
                                       const std::function<double(bool fresh)>& launch_us) {
  constexpr double kSuspectRatio = 3;
  // On a busy machine any launch may stall. However often they do, a sound kernel meets these counts less than once in
  // a million times.
  constexpr int kRounds = 16, kMostSlowRepeats = 3;
  const auto far_apart = [&](double slow_us, double fast_us) { return slow_us > kSuspectRatio * fast_us + slack_us; };
  ReplayTimes least = first;
  int slow_repeats = 0;
  std::mt19937_64 random(seed);
  for (int round = 0; far_apart(least.new_us, least.seen_us) && slow_repeats <= kMostSlowRepeats; ++round) {
    if (round == kRounds) return least;
    // In random order, because stalls can come with a rhythm.
    const bool new_first = random() % 2 == 0;
    const double one_us = launch_us(new_first);
    const double other_us = launch_us(!new_first);
    const double seen_us = new_first ? other_us : one_us;
    least = {std::min(least.new_us, new_first ? one_us : other_us), std::min(least.seen_us, seen_us)};
    slow_repeats += far_apart(least.new_us, seen_us) ? 0 : 1;
  }
  return std::nullopt;
}

}  // namespace kgauge
