// Gets a device's ceilings, from the disk cache or from its worker, and sets results against them.
#pragma once

#include "run/supervisor.h"

namespace kgauge {

// A device, and a way to measure its ceilings that fails if the probes do.
struct Prober {
  DeviceInfo info;
  const Backend& backend;
  std::function<Ceilings()> probe;
};
Prober prober_in_worker(Supervisor& supervisor);
Prober prober_here(Device& device, const Backend& backend);

Ceilings ceilings_of(const Prober& prober, bool refresh);

struct Placing {
  const Case& c;
  Result& result;
};
// Gives each timed result its roofline, or a note that says why it has none.
std::optional<Ceilings> add_rooflines(const Prober& prober, const std::vector<Placing>& placings);

}  // namespace kgauge
