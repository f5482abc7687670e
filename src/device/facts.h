// What a device is, and the state that it is in.
#pragma once

#include <cstdint>
#include <string>

#include "base/archive.h"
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
  std::string instance;    // a digest of what else tells it from a device of the same name
};
KGAUGE_FIELDS(DeviceInfo, id, name, driver, gpu, units, threads_per_unit, memory_bytes, largest_buffer_bytes,
              cache_bytes, alignment_bytes, capability, instance)

// Zero where the driver does not say.
struct Clocks {
  int core_mhz = 0;
  int memory_mhz = 0;
  bool throttling_known = false;
  Strings throttling;
};

template <typename AnyArchive>
void fields(AnyArchive& archive, Clocks& clocks) {
  auto& [core_mhz, memory_mhz, throttling_known, throttling] = clocks;
  archive.null_if_default("core_mhz", core_mhz);
  archive.null_if_default("memory_mhz", memory_mhz);
  if (archive.reading()) throttling_known = archive.has("throttling");
  if (auto reasons = archive.at("throttling"); throttling_known) reasons.visit(throttling);
}

}  // namespace kgauge
