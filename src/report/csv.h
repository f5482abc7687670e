// Results and verdicts as CSV, with a row for each case.
#pragma once

#include "report/report.h"

namespace kgauge {

std::string report_csv(const Report& report);
std::string comparison_csv(const Comparison& comparison);

}  // namespace kgauge
