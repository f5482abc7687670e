// A kgauge._subject.Subject as a Case.
#pragma once

#include "native/place.h"
#include "run/executor.h"

namespace kgauge {

// Runs them together. Each result is in its subject's place, and `cases` gets what was run.
std::vector<Result> run_subjects(const nb::handle& subjects, const RunOptions& options, const OnPhase& on_phase,
                                 std::vector<Case>& cases);

// For Python to say by its name which phase it enters. `on_phase` must outlive it.
nb::object phase_setter(const OnPhase& on_phase);

[[noreturn]] void serve_script(const nb::object& script, bool restarts);
[[noreturn]] void serve_specs(const nb::object& specs, bool restarts);

}  // namespace kgauge
