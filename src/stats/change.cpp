#include "stats/change.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>
#include <numeric>

#include "stats/summary.h"

namespace kgauge {
namespace {

// Enough to lose one outlier in five trials.
constexpr double kTrimmedShare = 0.2;
// Beyond this many pairs of trials, the t-tests have power enough and the rank test is not worth its cost.
constexpr size_t kMostRankedPairs = 10'000;

size_t kept_count(size_t count, double share) {
  return count - 2 * static_cast<size_t>(share * static_cast<double>(count));
}

Change without_interval(double estimate) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {estimate, -kInfinity, kInfinity, kInfinity};
}

Change t_interval(Centre centre, double freedom, double alpha) {
  const double t = boost::math::quantile(boost::math::complement(boost::math::students_t(freedom), alpha));
  return Change{centre.mean, centre.mean, centre.mean, centre.standard_error}.widened(t * centre.standard_error);
}

// Student's test for equal counts, which is then robust to unequal spreads, and Welch's otherwise.
Change two_sample_interval(const std::vector<double>& base, const std::vector<double>& head, double share,
                           double alpha) {
  const Centre a = trimmed_mean(base, share);
  const Centre b = trimmed_mean(head, share);
  const auto a_freedom = static_cast<double>(kept_count(base.size(), share) - 1);
  const auto b_freedom = static_cast<double>(kept_count(head.size(), share) - 1);
  const double error = std::hypot(a.standard_error, b.standard_error);
  const double freedom =
      base.size() == head.size() || error == 0
          ? a_freedom + b_freedom
          : 1 / (std::pow(a.standard_error / error, 4) / a_freedom + std::pow(b.standard_error / error, 4) / b_freedom);
  return t_interval({b.mean - a.mean, error}, freedom, alpha);
}

// The chance of each value of Mann and Whitney's U, built up one trial of each side at a time.
std::vector<double> rank_distribution(size_t m, size_t n) {
  std::vector<std::vector<double>> chances(n + 1, {1.0});
  for (size_t i = 1; i <= m; ++i) {
    for (size_t j = 1; j <= n; ++j) {
      const double largest_is_first = static_cast<double>(i) / static_cast<double>(i + j);
      std::vector<double> next(i * j + 1);
      for (size_t u = 0; u < chances[j].size(); ++u) next[u + j] += largest_is_first * chances[j][u];
      for (size_t u = 0; u < chances[j - 1].size(); ++u) next[u] += (1 - largest_is_first) * chances[j - 1][u];
      chances[j] = std::move(next);
    }
  }
  return chances[n];
}

// Hodges and Lehmann's interval, which is clear of zero exactly when the rank test rejects.
Change rank_interval(const std::vector<double>& base, const std::vector<double>& head, double alpha) {
  std::vector<double> gaps;
  for (const double a : base) {
    for (const double b : head) gaps.push_back(b - a);
  }
  std::sort(gaps.begin(), gaps.end());
  std::vector<double> below = rank_distribution(base.size(), head.size());
  std::partial_sum(below.begin(), below.end(), below.begin());
  const auto rejected = static_cast<size_t>(std::upper_bound(below.begin(), below.end(), alpha) - below.begin());
  if (rejected == 0) return without_interval(median_of(gaps));
  return {median_of(gaps), gaps[rejected - 1], gaps[gaps.size() - rejected]};
}

Change most_telling(std::vector<Change> changes, const TestLevel& level) {
  for (Change& change : changes) change = change.widened(level.margin);
  const auto order = [&](const Change& change) {
    return std::pair(speed_of(change, level.threshold) != Speed::Slower, change.high - change.low);
  };
  return *std::min_element(changes.begin(), changes.end(),
                           [&](const Change& a, const Change& b) { return order(a) < order(b); });
}

}  // namespace

Speed speed_of(const Change& change, double threshold) {
  if (change.low > 0 && std::expm1(change.estimate) > threshold) return Speed::Slower;
  if (change.high < 0 && std::expm1(change.estimate) < -threshold) return Speed::Faster;
  return std::expm1(change.high) <= threshold ? Speed::Same : Speed::Unknown;
}

// The standard error is Yuen's, from the spread of the values once those cut off are moved to the nearest kept one.
Centre trimmed_mean(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const size_t cut = (values.size() - kept_count(values.size(), share)) / 2;
  const auto kept = static_cast<double>(values.size() - 2 * cut);
  const double least = values[cut];
  const double most = values[values.size() - 1 - cut];
  const auto ends = static_cast<ptrdiff_t>(cut);
  const double mean = std::accumulate(values.begin() + ends, values.end() - ends, 0.0) / kept;
  for (double& value : values) value = std::clamp(value, least, most);
  const double middle = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - middle) * (value - middle);
  return {mean, kept > 1 ? std::sqrt(squares / (kept * (kept - 1))) : std::numeric_limits<double>::infinity()};
}

Change paired_change(const std::vector<double>& log_ratios, const TestLevel& level) {
  if (log_ratios.size() < kLeastTrials) return without_interval(median_of(log_ratios));
  std::vector<Change> changes;
  for (const double share : {0.0, kTrimmedShare}) {
    const auto freedom = static_cast<double>(kept_count(log_ratios.size(), share) - 1);
    changes.push_back(t_interval(trimmed_mean(log_ratios, share), freedom, level.alpha / 2));
  }
  return most_telling(changes, level);
}

Change unpaired_change(const std::vector<double>& base, const std::vector<double>& head, const TestLevel& level) {
  if (std::min(base.size(), head.size()) < kLeastTrials) return without_interval(median_of(head) - median_of(base));
  std::vector<Change> changes{two_sample_interval(base, head, 0, level.alpha / 4),
                              two_sample_interval(base, head, kTrimmedShare, level.alpha / 4)};
  if (base.size() * head.size() <= kMostRankedPairs) changes.push_back(rank_interval(base, head, level.alpha / 2));
  return most_telling(changes, level);
}

}  // namespace kgauge
