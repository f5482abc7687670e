// From a result's figures to its findings. These are pure functions, so a saved result can be explained again.
#pragma once

#include "model/result.h"

namespace kgauge {

constexpr size_t kMostFindings = 3;

// The costliest first. `launch_us` is the time of an empty kernel.
std::vector<Finding> findings_of(const Result& result, const DeviceInfo& device, double launch_us);

// Sets the findings of a result that has its roofline, if it is to have one. There are none without a time.
void explain(const Case& c, Result& result, const DeviceInfo& device, const std::optional<Ceilings>& ceilings);

}  // namespace kgauge
