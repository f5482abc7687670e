#include "device/timer.h"

#include <algorithm>

#include "base/error.h"

namespace kgauge {
namespace {

void add_part(std::vector<KernelTime>& parts, std::string_view name, uint64_t time_ns) {
  auto part = std::find_if(parts.begin(), parts.end(), [&](const KernelTime& each) { return each.name == name; });
  if (part == parts.end()) part = parts.insert(part, {std::string(name)});
  ++part->count;
  part->time_us += static_cast<double>(time_ns) / 1000;
}

}  // namespace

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

void set_times(Sample& sample, std::vector<Operation> operations) {
  if (operations.empty()) return;
  std::stable_sort(operations.begin(), operations.end(),
                   [](const Operation& a, const Operation& b) { return a.start_ns < b.start_ns; });
  uint64_t reached_ns = operations[0].start_ns;
  uint64_t busy_ns = 0;
  for (const auto& [start_ns, end_ns, name] : operations) {
    if (operations.size() > 1 && !name.empty()) add_part(sample.parts, name, end_ns - start_ns);
    if (end_ns <= reached_ns) continue;
    busy_ns += end_ns - std::max(start_ns, reached_ns);
    reached_ns = end_ns;
  }
  sample.span_us = static_cast<double>(reached_ns - operations[0].start_ns) / 1000;
  sample.busy_us = static_cast<double>(busy_ns) / 1000;
}

}  // namespace kgauge
