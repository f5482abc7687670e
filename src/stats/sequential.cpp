#include "stats/sequential.h"

#include <algorithm>
#include <cmath>

namespace kgauge {
namespace {

// Each look costs a share of the false alarms, so they thin out as the rounds grow.
constexpr double kLookGrowth = 1.3;
// An estimate this many standard errors from the threshold would seldom cross it with more rounds.
constexpr double kClearErrors = 2;

bool is_settled(const Change& change, double threshold) {
  const double slack = kClearErrors * change.standard_error;
  switch (speed_of(change, threshold)) {
    case Speed::Slower: return std::expm1(change.estimate - slack) > threshold;
    case Speed::Faster: return true;
    case Speed::Same: return std::expm1(change.estimate) >= -threshold;  // otherwise it may yet be shown faster
    default: return false;
  }
}

}  // namespace

std::vector<int> planned_looks(int most_rounds) {
  std::vector<int> looks;
  for (double rounds = kFirstLook; rounds * std::sqrt(kLookGrowth) < most_rounds;
       rounds = std::ceil(rounds * kLookGrowth))
    looks.push_back(static_cast<int>(rounds));
  looks.push_back(most_rounds);
  return looks;
}

std::optional<Change> look_at(const std::vector<double>& log_ratios, TestLevel level, const SuitePlan& plan,
                              bool last) {
  const std::vector<int> looks = planned_looks(plan.most_rounds);
  const auto rounds = static_cast<int>(log_ratios.size());
  last |= rounds >= plan.most_rounds;
  if (rounds == 0 || (!last && !std::binary_search(looks.begin(), looks.end(), rounds))) return std::nullopt;
  level.alpha /= static_cast<double>(looks.size());
  Change change = paired_change(log_ratios, {level.alpha / plan.cases, level.threshold, level.margin});
  // Every case can raise a false alarm, but only a slower one can be missed. So ruling a slowdown out needs no
  // correction for the number of cases.
  if (speed_of(change, level.threshold) == Speed::Unknown)
    change.high = std::max({std::min(paired_change(log_ratios, level).high, change.high), change.estimate, 0.0});
  return last || is_settled(change, level.threshold) ? std::optional(change) : std::nullopt;
}

}  // namespace kgauge
