#include "device/timer.h"

#include <algorithm>

#include "base/error.h"

namespace kgauge {

std::vector<Sample> take_samples(Timer& timer, size_t count, const std::function<void(size_t)>& sample) {
  constexpr int kMostTries = 32;
  for (size_t i = 0; i < count; ++i) sample(i);
  std::vector<Sample> samples = timer.collect();
  for (size_t i = 0; i < count; ++i) {
    for (int tries = 1; samples.at(i).lost; ++tries) {
      if (tries == kMostTries)
        fail_as(Cause::Driver, {}, "the driver gave no time for {} samples in a row; run again", kMostTries);
      sample(i);
      samples[i] = timer.collect().at(0);
    }
  }
  return samples;
}

void set_times(Sample& sample, std::vector<std::pair<uint64_t, uint64_t>> intervals_ns) {
  if (intervals_ns.empty()) return;
  std::sort(intervals_ns.begin(), intervals_ns.end());
  uint64_t reached_ns = intervals_ns[0].first;
  uint64_t busy_ns = 0;
  for (const auto& [start_ns, end_ns] : intervals_ns) {
    if (end_ns <= reached_ns) continue;
    busy_ns += end_ns - std::max(start_ns, reached_ns);
    reached_ns = end_ns;
  }
  sample.span_us = static_cast<double>(reached_ns - intervals_ns[0].first) / 1000;
  sample.busy_us = static_cast<double>(busy_ns) / 1000;
}

}  // namespace kgauge
