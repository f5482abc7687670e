// How a kernel is to be timed.
#pragma once

#include <cstdint>
#include <optional>

namespace kgauge {

struct MeasureOptions {
  bool cold = true;
  double sustained_s = 0;
  double pause_s = 0;  // before each sample, so that the device does not heat up. The budget includes it
  double budget_s = 0.5;
  double interval = 0.005;  // sampling stops once the median is known to within this share of itself
  // On a GPU, a sample is the mean of at least this many launches. Above 1, a median can resolve less than a tick.
  int64_t least_pool = 1;
  // Each is chosen by kgauge unless it is set.
  std::optional<int64_t> warmup, samples, batch;
};

}  // namespace kgauge
