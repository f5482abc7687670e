// What two sides' own results come to. Live, in a program's output and from saved files, they go through this alone, so
// that all three get one verdict.
#pragma once

#include "model/comparison.h"

namespace kgauge {

// Where the sides have variants: sets their states, and how their problems and their checks differ. It leaves a sound
// side the variants that have a chance of being its best, the likeliest first.
void assess(Pair& pair);

// Makes the side speak for its first variant.
void represent(Side& side);

// Whether the variants that are left have the same compiled code and launches on both sides.
bool has_same_code(const Pair& pair);

}  // namespace kgauge
