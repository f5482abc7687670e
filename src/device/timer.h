// Times work on a device by the best means that the device has.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace kgauge {

struct TimerInfo {
  std::string name;
  double resolution_us = 0;
  double least_sample_us = 0;  // shorter work is timed in batches, to hide the timer's own cost
  bool counts_launches = false;
  std::string caveat;  // why this is not the device's best timer, if it is not
};

struct Sample {
  double span_us = 0;  // from the first start to the last end
  double busy_us = 0;  // the part of the span in which something ran
  int kernels = 0;
  int device_copies = 0;  // copies and fills within the device
  int host_copies = 0;    // to or from the host
  bool side_stream = false;
  bool uncounted = false;  // there were `kernels` or more
  bool lost = false;       // the work ran, and the driver gave no time for it
};

class Timer {
 public:
  virtual ~Timer() = default;
  [[nodiscard]] virtual TimerInfo info() const = 0;
  // Times what `work` enqueues. What the caller enqueues between samples is left out.
  virtual void sample(const std::function<void()>& work) = 0;
  // Waits for the device, and gives each sample since the last call.
  virtual std::vector<Sample> collect() = 0;
};

// Collects `count` samples, of which `sample(i)` takes the one in place i. Any that is lost is taken again.
std::vector<Sample> take_samples(Timer& timer, size_t count, const std::function<void(size_t)>& sample);

// Sets the span and the busy time from pairs of start and end in nanoseconds.
void set_times(Sample& sample, std::vector<std::pair<uint64_t, uint64_t>> intervals_ns);

}  // namespace kgauge
