// An H100 SXM, as its driver describes it.
#pragma once

#include "device/facts.h"

namespace kgauge {

inline DeviceInfo h100_info() {
  return {.id = "cuda:0",
          .is_gpu = true,
          .units = 132,
          .threads_per_unit = 2048,
          .memory_bytes = int64_t{80} << 30,
          .largest_buffer_bytes = int64_t{80} << 30,
          .capability = 90};
}

// `Limits` is the occupancy calculator's type, which only a build with CUDA has.
template <typename Limits>
Limits h100_limits() {
  Limits limits;
  limits.computeMajor = 9;
  limits.maxThreadsPerBlock = 1024;
  limits.maxThreadsPerMultiprocessor = 2048;
  limits.regsPerBlock = limits.regsPerMultiprocessor = 65536;
  limits.warpSize = 32;
  limits.sharedMemPerBlock = 48 << 10;
  limits.sharedMemPerMultiprocessor = 228 << 10;
  limits.sharedMemPerBlockOptin = 227 << 10;
  limits.reservedSharedMemPerBlock = 1 << 10;
  limits.numSms = 132;
  return limits;
}

}  // namespace kgauge
