#include "stats/summary.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <numeric>

namespace kgauge {
namespace {

double sorted_quantile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

}  // namespace

double median_of(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return sorted_quantile(samples, 0.5);
}

Summary summarize(std::vector<double> samples) {
  constexpr double kTail = 0.025;
  std::sort(samples.begin(), samples.end());
  const size_t n = samples.size();
  // The count of samples below the true median is binomial. The quantile rounds outwards, so coverage is at least 95%.
  const auto outside =
      static_cast<size_t>(boost::math::quantile(boost::math::binomial(static_cast<double>(n), 0.5), kTail));
  return {.median = sorted_quantile(samples, 0.5),
          .mean = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(n),
          .min = samples[0],
          .p10 = sorted_quantile(samples, 0.1),
          .ci = {samples[outside], samples[n - 1 - outside]}};
}

bool is_narrow(const Summary& summary, double relative, double resolution) {
  constexpr double kTickJitter = 1.1;  // ticks are converted to nanoseconds, and come out 31, 32 or 33 apart
  const double reach = std::max(summary.median - summary.ci[0], summary.ci[1] - summary.median);
  return reach <= relative * summary.median || summary.ci[1] - summary.ci[0] <= kTickJitter * resolution;
}

}  // namespace kgauge
