// Summaries of a set of samples.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace kgauge {

struct Summary {
  double median = 0, mean = 0, min = 0, p10 = 0;
  // A 95% interval for the median, from order statistics: it assumes no distribution. Fewer than
  // kLeastSamplesForInterval samples cannot give one, and get their whole range.
  std::array<double, 2> ci{};
};

constexpr size_t kLeastSamplesForInterval = 6;

// There must be at least one sample.
Summary summarize(std::vector<double> samples);
double median_of(std::vector<double> samples);

// Whether the interval lies within `relative` of the median on both sides, or spans one tick of the timer at most.
bool is_narrow(const Summary& summary, double relative, double resolution);

}  // namespace kgauge
