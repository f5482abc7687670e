#include "measure/second_opinion.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace kgauge {
namespace {

constexpr int kMostTurnsToAgree = 4;
// Two batches on a GPU differ by a few percent. A processor's threads are at the mercy of its scheduler.
constexpr double kGpuSpread = 1.04, kProcessorSpread = 2;
// A trace adds just under this to each kernel.
constexpr double kTracedOverheadUs = 1;

// How far the second reading lies outside what the first allows. It is zero or less if they agree.
double discrepancy_us(const Reading& first, const Reading& second, const TimerInfo& timer, double spread) {
  // The first timer saw none of the work.
  if (first.span_us == 0) return std::numeric_limits<double>::max();
  const double most_us = first.span_us * spread + known_excess_us(second, timer);
  const double least_us =
      (first.host_paced ? first.busy_us : first.span_us) / spread - kTracedOverheadUs * std::max(first.operations, 1);
  // Only the host's clock waits for every stream.
  const bool may_miss_work = first.side_stream && !timer.is_host_clock;
  return std::max(second.span_us - most_us, may_miss_work ? 0 : least_us - second.span_us);
}

}  // namespace

double known_excess_us(const Reading& reading, const TimerInfo& timer) {
  return timer.call_overhead_us + timer.sample_overhead_us / static_cast<double>(reading.calls) +
         (reading.host_paced ? reading.host_us : 0);
}

Opinion ask_second_opinion(const std::function<Reading()>& read_first, const std::function<Reading()>& read_second,
                           const TimerInfo& second, bool on_gpu) {
  Opinion opinion{.host_us = INFINITY};
  std::vector<Reading> firsts;
  std::vector<Reading> seconds;
  double least_us = INFINITY;
  for (int turn = 0; turn < kMostTurnsToAgree && least_us > 0; ++turn) {
    opinion.host_us = std::min(opinion.host_us, seconds.emplace_back(read_second()).host_us);
    firsts.push_back(read_first());
    for (const Reading& a : firsts) {
      for (const Reading& b : seconds) {
        const double off_us = discrepancy_us(a, b, second, on_gpu ? kGpuSpread : kProcessorSpread);
        if (off_us < least_us) std::tie(least_us, opinion.first, opinion.second) = std::tuple{off_us, a, b};
      }
    }
  }
  opinion.agrees = least_us <= 0;
  return opinion;
}

}  // namespace kgauge
