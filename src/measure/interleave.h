// Times several kernels in one random order, so that whatever drifts falls on all alike. It knows no real clock.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace kgauge {

struct InterleavedSource {
  // Takes one sample of each entrant named, in that order, and gives their times.
  std::function<std::vector<double>(const std::vector<size_t>& order)> take_us;
  std::function<double()> now_s;
  std::vector<double> estimates_us;  // of one sample of each entrant
  int64_t pass_samples = 1;          // that it takes to go once round the ring of copies
};

// Each entrant's time. Sampling ends when their ratios are known to within `precision`, or after a fixed short time.
std::vector<double> interleave(const InterleavedSource& source, double precision, uint64_t seed);

}  // namespace kgauge
