// Times a verified kernel.
#pragma once

#include "case/copies.h"
#include "case/kernel.h"
#include "case/result.h"
#include "measure/ring.h"
#include "measure/sampler.h"

namespace kgauge {

// Is shown the copies that hold what the timed launches wrote, while they still exist.
using TimedOutputs = std::function<void(const Copies& copies, int64_t first, int64_t count)>;

// How many launches in a sample hide the timer's own cost.
int64_t batch_for(const TimerInfo& timer, double launch_us);

// Gives the tensors as they are before a launch, with the outputs poisoned.
using StageTensors = std::function<Copies&()>;

// One kernel's timer and ring of copies, ready to be sampled. It adds to `notes` what a reader of the figure should
// know.
class Measurement {
 public:
  Measurement(const Case& c, Device& device, Kernel& kernel, const StageTensors& stage, const MeasureOptions& options,
              TimedOutputs check, Strings& notes);
  Measurement(const Measurement&) = delete;
  Measurement& operator=(const Measurement&) = delete;

  SampleSource source();
  // Checks what the timed launches wrote, and sums the samples up.
  Timing finish(Sampled sampled);

 private:
  std::vector<Sample> take(int64_t count);

  Device& device_;
  Kernel& kernel_;
  MeasureOptions options_;
  TimedOutputs check_;
  Strings& notes_;
  std::unique_ptr<Timer> timer_;
  TimerInfo timer_info_;
  double start_s_ = 0, launch_us_ = 0;
  Rotation rotation_;
  std::optional<Ring> ring_;
  int64_t pool_ = 1;
  std::optional<int> launches_;
};

// A Measurement on its own, from start to finish.
Timing measure(const Case& c, Device& device, Kernel& kernel, const StageTensors& stage, const MeasureOptions& options,
               const TimedOutputs& check, Strings& notes);

}  // namespace kgauge
