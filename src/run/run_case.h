// Takes one Case along the path: build, verify, measure, verify again.
#pragma once

#include "case/result.h"
#include "device/device.h"
#include "run/options.h"

namespace kgauge {

enum class Phase { Build, Reference, Verify, Time };

// A fault that the process survives gives a result. One that it does not is the supervisor's to report, by the last
// phase.
Result run_case(
    const Case& c, Device& device, const RunOptions& options,
    const std::function<void(Phase)>& on_phase = [](Phase) {});

// Compiles all that the cases need, in parallel, into the disk cache. Errors are left for run_case to meet again.
void build_cases(const std::vector<Case>& cases, Device& device, const std::function<void()>& on_progress);

}  // namespace kgauge
