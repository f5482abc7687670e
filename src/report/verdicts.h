// A Comparison as text for a terminal, and as Markdown.
#pragma once

#include "gate/comparison.h"

namespace kgauge {

std::string comparison_text(const Comparison& comparison);
std::string comparison_markdown(const Comparison& comparison);

// "shared-worker", "alternating-processes" or "unpaired".
std::string pairing_name(Pairing pairing);
// Those of the cases, joined by "+".
std::string pairings_of(const Comparison& comparison);
// The counts of the verdicts, and what they come to.
std::string comparison_summary(const Comparison& comparison);

// One line that Markdown shows as it is, in a table's cell too.
std::string markdown_text(std::string_view text);

}  // namespace kgauge
