// Results and verdicts as GitHub's Markdown.
#pragma once

#include "model/comparison.h"
#include "report/report.h"

namespace kgauge {

std::string report_markdown(const Report& report);
// Blocking cases come first, and those beyond `most_bytes` are left out.
std::string comparison_markdown(const Comparison& comparison, size_t most_bytes = SIZE_MAX);

// One line that Markdown shows as it is, in a table's cell too.
std::string markdown_text(std::string_view text);

}  // namespace kgauge
