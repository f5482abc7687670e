// Takes one Case along the path: build, verify, measure, verify again.
#pragma once

#include "case/result.h"
#include "device/device.h"
#include "run/options.h"

namespace kgauge {

enum class Phase { Build, Reference, Verify, Time };

using OnPhase = std::function<void(Phase)>;

// What a Verifier is given, to say when the time is kgauge's own.
inline std::function<void(bool)> reference_phases(const OnPhase& on_phase) {
  return [&on_phase](bool ours) { on_phase(ours ? Phase::Reference : Phase::Verify); };
}

struct Failure {
  Status status;
  std::string reason;
};
// What `work` throws, if anything, as it is reported for the case.
std::optional<Failure> failure_of(const Case& c, const std::function<void()>& work);

// A fault that the process survives gives a result. One that it does not is the supervisor's to report, by the last
// phase.
Result run_case(
    const Case& c, Device& device, const RunOptions& options, const OnPhase& on_phase = [](Phase) {});

// Compiles all that the cases need, in parallel, into the disk cache. Errors are left for run_case to meet again.
void build_cases(const std::vector<Case>& cases, Device& device, const std::function<void()>& on_progress);

}  // namespace kgauge
