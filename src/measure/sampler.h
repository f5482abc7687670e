// Decides how long to warm up and when to stop sampling. It knows no device and no real clock.
#pragma once

#include <functional>
#include <vector>

#include "device/timer.h"
#include "measure/options.h"

namespace kgauge {

struct SampleSource {
  std::function<std::vector<Sample>(int64_t count)> take;
  std::function<double()> now_s;
  double estimate_us = 1;  // of one sample
  double resolution_us = 0;
  int64_t pass_samples = 1;  // that it takes to go once round the ring of copies
  int64_t pool = 1;          // each sample in the result is the mean of this many of these
};

struct Sampled {
  std::vector<Sample> samples;  // their times alone
  int64_t warmup = 0;
  bool stable = false;
};

// The pool for a GPU whose launches are timed one by one. `warm_us` is the least that a launch can take.
int64_t pool_for(const std::function<std::vector<Sample>(int64_t count)>& take, double warm_us, int64_t least = 1);

Sampled run_sampler(const SampleSource& source, const MeasureOptions& options);
// The same for several, which take short turns in random order until all are done. Each has the whole budget.
std::vector<Sampled> run_samplers(const std::vector<SampleSource>& sources, const MeasureOptions& options,
                                  uint64_t seed);

std::vector<double> times_of(const std::vector<Sample>& samples, double Sample::*which = &Sample::span_us);

}  // namespace kgauge
