// Reads kgauge's own JSON back. Any key but a case's id and its status or verdict may be absent.
#pragma once

#include "model/findings.h"

namespace kgauge {

// Holds a run or a comparison. A mistake is reported at its line of `file`.
Findings read_findings(std::string_view text, const std::string& file);
}  // namespace kgauge
