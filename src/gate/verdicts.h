// The rules that give each pair its verdict.
#pragma once

#include "model/comparison.h"

namespace kgauge {

// Whether the weakening, if there is one, is allowed, so that the pair is still worth timing.
bool may_be_timed(const Pair& pair, const GateOptions& options);

// Gives each pair its verdict, and drops the [check] shapes of which there is nothing to say.
void conclude(Comparison& comparison);

}  // namespace kgauge
