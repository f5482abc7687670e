// Times a verified kernel.
#pragma once

#include "case/copies.h"
#include "case/kernel.h"
#include "case/result.h"
#include "measure/options.h"

namespace kgauge {

// Is shown the copies that hold what the timed launches wrote, while they still exist.
using TimedOutputs = std::function<void(const Copies& copies, int64_t first, int64_t count)>;

// How many launches in a sample hide the timer's own cost.
int64_t batch_for(const TimerInfo& timer, double launch_us);

// Gives the tensors as they are before a launch, with the outputs poisoned.
using StageTensors = std::function<Copies&()>;

// Adds to `notes` what a reader of the figure should know.
Timing measure(const Case& c, Device& device, Kernel& kernel, const StageTensors& stage, const MeasureOptions& options,
               const TimedOutputs& check, Strings& notes);

}  // namespace kgauge
