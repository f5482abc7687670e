// A heat: several verified cases of one problem, timed in turn on the same buffers, and checked again.
#pragma once

#include "run/run_case.h"

namespace kgauge {

struct Entrant {
  Case c;
  // From the run that verified it.
  std::string code_digest;
  uint64_t checksum = 0;
  double estimate_us = 0;
};

struct Heat {
  std::vector<Entrant> entrants;
  double precision = 0;  // as a share of the time
  uint64_t order_seed = 0;
};

struct HeatResult {
  std::vector<double> times_us;  // one for each entrant, or none after a failure
  Status status = Status::Ok;
  std::string reason;
  std::optional<size_t> culprit;  // unless the failure came while they took turns
};

HeatResult run_heat(const Heat& heat, Device& device, const RunOptions& options, const OnPhase& on_phase);

}  // namespace kgauge
