#include "measure/observations.h"

#include "stats/summary.h"

namespace kgauge {

void Observations::add(const Sample& sample, int64_t calls) {
  constexpr size_t kMostKeptTimes = 1024;
  if (sample.side_stream)
    add_unique<std::string>(notes_, "it works on a side stream; that is timed in full, one call at a time");
  if (sample.host_copies > 0)
    add_unique<std::string>(notes_, "it copies to or from the host, and the time includes that");
  if (sample.kernels != launches_.value_or(sample.kernels))
    add_unique<std::string>(notes_, "the number of launches changes from call to call");
  launches_ = sample.kernels;
  if (sample.parts.size() == 1 && sample.parts[0].count <= calls) return;
  for (const auto& [name, count, time_us] : sample.parts) {
    std::vector<double>& times_us = times_us_[name];
    if (times_us.empty()) kernels_.push_back({name, static_cast<int>(count / calls)});
    if (times_us.size() < kMostKeptTimes) times_us.push_back(time_us / static_cast<double>(calls));
  }
}

std::vector<KernelTime> Observations::kernels() const {
  std::vector<KernelTime> all = kernels_;
  for (KernelTime& kernel : all) kernel.time_us = median_of(times_us_.at(kernel.name));
  return all;
}

}  // namespace kgauge
