// Measures a device's ceilings with its backend's probes.
//
// A probe is a kernel `probe_NAME(job, data, done)`. `job` is four 64-bit words: the bytes of `data` to use, the number
// of rounds, a 1 that the compiler cannot see, and the number of cores. Each thread writes to `done` the bytes that it
// moved or the FLOPs that it did. FLOPs are read off the sums themselves, so arithmetic that a compiler has removed is
// not counted, and a probe for a unit that the device lacks just does nothing. On a GPU, the probes of
// DRAM are `NAME_once`: they get a thread for each 16 bytes, and a launch for each round.
#pragma once

#include "device/backend.h"
#include "model/roofline.h"

namespace kgauge {

struct ProbeRun {
  double time_us = 0;
  double work = 0;
};

// The best work per nanosecond over several runs, each with enough rounds to hide its start.
double best_rate(const std::function<ProbeRun(int64_t rounds)>& run);

// `flags` are for the compiler.
Ceilings measure_ceilings(Device& device, const Backend& backend, const Strings& flags = {});

// Changes whenever the ceilings might: with the device, its driver, its timer's choice or the probes.
std::string ceilings_key(const DeviceInfo& device, const Backend& backend);

}  // namespace kgauge
