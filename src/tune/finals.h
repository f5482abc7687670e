// The end of a search: the fastest variants get the full check, and those that pass are timed again, in turn.
#pragma once

#include "tune/screening.h"

namespace kgauge {

struct Finalist {
  Choice choice;
  Case c;
};

// Those that passed, the fastest first. Each variant that got the full check has its new result in `evaluated`.
std::vector<Finalist> hold_finals(Subject& subject, const std::vector<Choice>& ranking, Evaluated& evaluated,
                                  CheckedShapes& checked, const OnProgress& on_progress);

// Whether the second time cannot be told from the first, which is no slower.
bool is_tie(const Timing& first, const Timing& second);

}  // namespace kgauge
