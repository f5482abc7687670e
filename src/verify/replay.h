// Tells a kernel that looks its inputs up among earlier ones: it gives right answers, and a time that means nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace kgauge {

struct ReplayTimes {
  double new_us = 0, seen_us = 0;
};

// Nothing unless new inputs take far longer than the last ones, time after time. `first` is a pair that is at hand.
// `launch_us(true)` launches on new inputs and `launch_us(false)` on the last again, and both must do the same
// beforehand.
std::optional<ReplayTimes> find_replay(ReplayTimes first, double slack_us, uint64_t seed,
                                       const std::function<double(bool fresh)>& launch_us);

}  // namespace kgauge
