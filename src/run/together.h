// Takes callables along the path in the caller's own process, and times them in turn so that drift falls on all alike.
#pragma once

#include "run/run_case.h"

namespace kgauge {

struct Entry {
  Case c;
  Device* device;
};

// One result for each entry. One that fails costs the others nothing.
std::vector<Result> run_together(
    const std::vector<Entry>& entries, const RunOptions& options, const OnPhase& on_phase = [](Phase) {});

// Times a callable that has no tensors and is not checked. Whatever it throws is passed on.
Timing time_closure(Device& device, std::shared_ptr<Callable> callable, const MeasureOptions& options, Strings& notes);

}  // namespace kgauge
