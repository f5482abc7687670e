// Gets a device's ceilings, from the disk cache or from its worker, and sets results against them.
#pragma once

#include <span>

#include "run/supervisor.h"

namespace kgauge {

// Fails if the probes do.
Ceilings ceilings_of(Supervisor& supervisor, bool refresh);

// Gives each timed result its roofline, or a note that says why it has none. `results[i]` is that of `cases[i]`.
// `on_probing` is called before any probe runs.
std::optional<Ceilings> add_rooflines(Supervisor& supervisor, std::span<const Case> cases, std::span<Result> results,
                                      const std::function<void()>& on_probing);

}  // namespace kgauge
