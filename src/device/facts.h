// What a device is, and the state that it is in.
#pragma once

#include <cstdint>
#include <string>

#include "base/text.h"

namespace kgauge {

struct DeviceInfo {
  std::string id;  // "cpu", "cuda:0"
  std::string name;
  std::string driver;
  bool is_gpu = false;
  int64_t units = 1;  // multiprocessors, compute units or cores
  int64_t threads_per_unit = 1;
  int64_t memory_bytes = 0;
  int64_t largest_buffer_bytes = 0;
  int64_t cache_bytes = 0;  // the last level
  int64_t alignment_bytes = 256;
  int64_t capability = 0;  // CUDA's compute capability, as 90 for 9.0; zero elsewhere
  std::string instance;    // whatever else tells it from a device of the same name, for keys of the disk cache
};

// Zero where the driver does not say.
struct Clocks {
  int core_mhz = 0;
  int memory_mhz = 0;
  bool throttling_known = false;
  Strings throttling;
};

}  // namespace kgauge
