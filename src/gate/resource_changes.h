// What the compiler and the driver say has changed between two sides, to stand beside a regression.
#pragma once

#include "model/comparison.h"

namespace kgauge {

// "registers 96 to 168, and it now spills 48 bytes". Empty if nothing is known to have changed.
std::string resource_changes(const std::vector<Resources>& base, const std::vector<Resources>& head);
// Of each side's best variant.
std::string resource_changes(const Pair& pair);

}  // namespace kgauge
