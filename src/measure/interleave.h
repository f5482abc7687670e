// The one way of taking turns: candidates run in a random order, so that whatever drifts falls on all alike. It knows
// no device and no real clock.
#pragma once

#include "measure/sampler.h"

namespace kgauge {

struct Pace {
  double estimate_us = 1;  // of one launch, or of one batch
  double resolution_us = 0;
  int64_t pool = 1;  // each sample in the result is the mean of this many
  // On buffers of its own, a candidate finds the cache and the threads as another left them. So it stays for a longer
  // turn, and its first launch there is dropped.
  bool settles = false;
  double lingers_s = 0;  // its threads spin for this long after its turn, and `take` waits for them
};

struct TurnSource {
  // Takes one sample of each candidate named, in that order.
  std::function<std::vector<Sample>(const std::vector<size_t>& order)> take;
  std::function<double()> now_s;
  std::vector<Pace> paces;
  int64_t pass_samples = 1;  // that it takes to go once round a ring of copies that they share
};

// Each candidate has the whole budget, and sampling ends when all medians are known to within the options' interval.
// With a `ratio_interval`, it ends when their ratios are known to within that, or after a fixed short time.
std::vector<Sampled> take_turns(const TurnSource& source, const MeasureOptions& options, double ratio_interval,
                                uint64_t seed);

}  // namespace kgauge
