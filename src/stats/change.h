// Intervals for how much slower one side is than another. All values are logarithms of times, or of their ratios.
#pragma once

#include <vector>

namespace kgauge {

struct Change {
  double estimate = 0;
  double low = 0, high = 0;  // infinite where the data give no interval
  double standard_error = 0;

  [[nodiscard]] Change widened(double margin) const { return {estimate, low - margin, high + margin, standard_error}; }
};

// Two trials that agree are too often luck.
constexpr int kLeastTrials = 3;

enum class Speed { Slower, Faster, Same, Unknown };

// Slower and Faster need an interval clear of zero and an estimate beyond `threshold`, which is a share of the time.
// Same means that a slowdown above it is ruled out.
Speed speed_of(const Change& change, double threshold);

struct Centre {
  double mean = 0, standard_error = 0;
};
// Without the given share of the values at each end.
Centre trimmed_mean(std::vector<double> values, double share);

// Each tries several tests, and gives the interval of one that shows a slowdown, or else the narrowest. With no real
// change, the chance that the interval lies above zero is at most `alpha`. `margin` is added on both sides.
struct TestLevel {
  double alpha, threshold, margin = 0;
};
// A t-test, and one on the trimmed mean, which an outlier cannot blind.
Change paired_change(const std::vector<double>& log_ratios, const TestLevel& level);
// The same two, and an exact rank test.
Change unpaired_change(const std::vector<double>& base, const std::vector<double>& head, const TestLevel& level);

}  // namespace kgauge
