// Turns the driver's records of what the GPU ran into samples. It knows no driver.
#pragma once

#include <cstdint>

#include "device/cuda/pacer.h"
#include "device/timer.h"

namespace kgauge {

// Every driver call gets the next correlation number, on whichever thread it is made, and each record carries the
// number of the call that caused it.
struct Activity {
  // The kernels in a graph's conditional nodes leave no record, so the graph's launch is noted too. It has no times.
  enum class Kind { Kernel, DeviceCopy, HostCopy, GraphLaunch };
  Kind kind = Kind::Kernel;
  uint32_t correlation = 0, stream = 0;
  Operation operation;
  struct Usage {
    int64_t registers = 0, local_bytes = 0, shared_bytes = 0, block_threads = 0, blocks = 0;
  };
  Usage usage;  // of a kernel
};

// A sample is the records between the numbers of two calls that do nothing.
struct Bracket {
  uint32_t first = 0, last = 0;
  Pacer::Enqueued enqueued;
};

// `ordered_streams` wait for each other, and the last is the default stream. Any other is a side stream. A record with
// no time makes its sample lost.
std::vector<Sample> samples_of(std::vector<Activity> activities, const std::vector<Bracket>& brackets,
                               const std::vector<uint32_t>& ordered_streams, bool list_launches = false);

}  // namespace kgauge
