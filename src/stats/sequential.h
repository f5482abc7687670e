// A paired test that looks at its rounds at planned counts, so that it may stop early at no cost in false alarms.
#pragma once

#include <optional>

#include "stats/change.h"

namespace kgauge {

// The chance that a suite with no change in it is said to have one case that is slower.
constexpr double kSuiteFalseAlarms = 0.005;
constexpr int kFirstLook = 5;

// The counts of rounds at which a test looks. The last is `most_rounds`.
std::vector<int> planned_looks(int most_rounds);

struct SuitePlan {
  int cases = 1, most_rounds = 0;
};

// To be called after each round, with one log ratio for each so far. Gives the change once there is no more to learn,
// or if the round is the `last`, which must not depend on the ratios. `level.alpha` is for all cases and looks
// together.
std::optional<Change> look_at(const std::vector<double>& log_ratios, TestLevel level, const SuitePlan& plan, bool last);

}  // namespace kgauge
