// Decides how long to warm up and when to stop sampling. It knows no device and no real clock.
#pragma once

#include <functional>
#include <span>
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
  std::optional<double> paired_us;  // if it took turns: its time without the drift that all shared
};

constexpr int64_t kMostSamples = 4096;
// Before an interval is believed.
int64_t least_samples(int64_t pool);
// That a kernel gets however far they overrun the budget, if one takes `sample_s`.
int64_t fewest_samples(double sample_s, const MeasureOptions& options);
bool is_stable(const std::vector<Sample>& samples, const MeasureOptions& options, double resolution_us);
Sample mean_of(std::span<const Sample> samples);

// The pool for a GPU whose launches are timed one by one. `warm_us` is the least that a launch can take.
int64_t pool_for(const std::function<std::vector<Sample>(int64_t count)>& take, double warm_us, int64_t least = 1);

Sampled run_sampler(const SampleSource& source, const MeasureOptions& options);
// Its warm-up alone. Returns the number of samples that were discarded.
int64_t warm_up(const SampleSource& source, const MeasureOptions& options);

// Keeps the device busy until its clock has stopped rising.
void ramp_up(const SampleSource& source);

std::vector<double> times_of(const std::vector<Sample>& samples, double Sample::*which = &Sample::span_us);

}  // namespace kgauge
