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
};

struct Sampled {
  std::vector<Sample> samples;
  int64_t warmup = 0;
  bool stable = false;
};

Sampled run_sampler(const SampleSource& source, const MeasureOptions& options);

std::vector<double> times_of(const std::vector<Sample>& samples, double Sample::*which = &Sample::span_us);

}  // namespace kgauge
