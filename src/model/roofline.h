// What a device can do at best, and where a time stands against that.
#pragma once

#include <string>
#include <vector>
#include "base/archive.h"

namespace kgauge {

struct CacheRoof {
  double size_bytes = 0;  // of the data that was streamed
  double gbps = 0;
};

struct UnitRoof {
  // "f64", "f32" or "f16"; or, for units that only multiply matrices, "tensor_bf16", "dot_int8" and the like.
  std::string unit;
  double gflops = 0;
};

struct Ceilings {
  std::string device;  // "cuda:0", or a nominal part's id
  std::string name;
  std::string source;  // when and by which timer they were measured, or where they are published
  bool nominal = false;
  double dram_gbps = 0;  // the better of reading and copying
  double read_gbps = 0, write_gbps = 0, copy_gbps = 0;
  double cache_bytes = 0;
  std::vector<CacheRoof> caches;  // the largest first
  double launch_us = 0;
  std::vector<UnitRoof> units;
  double probing_s = 0;  // zero if they came from the disk cache
  bool busy = false;     // another process was using the device, so they may be too low
};

void fields(Archive& archive, Ceilings& ceilings);

// The one figure for the last-level cache: that for data of about a quarter of its size.
std::optional<double> last_level_gbps(const Ceilings& ceilings);

struct Roofline {
  std::string bound;  // "memory", "compute" or "launch"
  std::string roof;   // "dram", "cache", a unit, or "launch"
  double peak = 0;    // of that roof: GB/s, GFLOP/s or µs
  double bound_us = 0;
  double fraction = 0;     // bound_us over the median
  std::string impossible;  // if the time beats physics, the likely cause
  bool at_most = false;    // the fraction is an upper limit: the work may be less, or the roof higher
};

void fields(Archive& archive, Roofline& roofline);

}  // namespace kgauge
