// A Comparison as text.
#pragma once

#include "model/comparison.h"

namespace kgauge {

std::string comparison_text(const Comparison& comparison, bool colour = false);

// What was compared, where and how.
std::string comparison_title(const Comparison& comparison);
Strings verdict_header();
Strings verdict_row(const Pair& pair, const Comparison& comparison);
Strings remarks_on(const Pair& pair);

// Those of the cases, joined by "+".
std::string pairings_of(const Comparison& comparison);
// The counts of the verdicts, and what they come to.
std::string comparison_summary(const Comparison& comparison);

}  // namespace kgauge
