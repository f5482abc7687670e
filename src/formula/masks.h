// Finds the terms of a reduction that a mask has made count for nothing, however the mask is written.
#pragma once

#include "formula/formula.h"

namespace kgauge {

// Whether a kernel could skip the part of `masked` that the condition rules out. It could not if the condition reads
// data that changes with each element.
bool can_skip(const Node& condition, const Node& masked);

// A condition on the data, outside which a sum's terms are zero, or a maximum's are minus infinity.
std::optional<Node> implied_condition(const Formula& formula, const Node& reduction);

}  // namespace kgauge
