// Times work on a device by the best means that the device has.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "device/resources.h"

namespace kgauge {

struct TimerInfo {
  std::string name;
  double resolution_us = 0;
  double least_sample_us = 0;  // shorter work is timed in batches, to hide the timer's own cost
  bool counts_launches = false;
  std::string caveat;  // why this is not the device's best timer, if it is not
  bool is_host_clock = false;
  // The most that it adds to each sample, and to each call of a batch.
  double sample_overhead_us = 0, call_overhead_us = 0;
};

// The launches of one kernel within a call.
struct KernelTime {
  std::string name;
  int count = 0;
  double time_us = 0;  // of them all
};

struct Sample {
  double span_us = 0;  // from the first start to the last end
  double busy_us = 0;  // the part of the span in which something ran
  int kernels = 0;
  int device_copies = 0;  // copies and fills within the device
  int host_copies = 0;    // to or from the host
  bool side_stream = false;
  bool on_default_stream = false;   // and not on the device's own, as PyTorch's work is
  bool uncounted = false;           // there were `kernels` or more
  bool lost = false;                // the work ran, and the driver gave no time for it
  double host_us = 0;               // that the host took to enqueue it, where that is measured
  bool host_paced = false;          // the span may hold waits for the host
  std::vector<KernelTime> parts;    // if there are several operations, and the timer has their names
  std::vector<Resources> launches;  // in their order, if the timer was asked to list them
};

class Timer {
 public:
  virtual ~Timer() = default;
  [[nodiscard]] virtual TimerInfo info() const = 0;
  // Times what `work` enqueues. What the caller enqueues between samples is left out.
  virtual void sample(const std::function<void()>& work) = 0;
  // Waits for the device, and gives each sample since the last call.
  virtual std::vector<Sample> collect() = 0;

  // Where several kernels take turns: which of them the next samples are of.
  virtual void choose_kernel(size_t /*kernel*/) {}
  // The work uses streams of its own, so no sample may overlap what is enqueued before or after it.
  virtual void isolate() {}
  // From now on each sample lists its launches, if the driver records them.
  virtual void list_launches() {}
};

// Collects `count` samples, of which `sample(i)` takes the one in place i. Any that is lost is taken again.
std::vector<Sample> take_samples(Timer& timer, size_t count, const std::function<void(size_t)>& sample);

// A kernel, a copy or a fill, as the device ran it.
struct Operation {
  uint64_t start_ns = 0, end_ns = 0;
  std::string_view name;  // may be empty
};

// Sets the span, the busy time and the parts.
void set_times(Sample& sample, std::vector<Operation> operations);

}  // namespace kgauge
