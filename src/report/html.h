// One page that needs nothing else: the findings as JSON, and the script in data/ that draws them.
#pragma once

#include "model/findings.h"

namespace kgauge {

std::string findings_html(const Findings& findings);

}  // namespace kgauge
