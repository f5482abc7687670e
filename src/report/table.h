// Results as text for a terminal, within 120 columns.
#pragma once

#include "report/report.h"

namespace kgauge {

// A table for each benchmark and device, then the failures in full, then a line of totals.
std::string report_text(const Report& report, bool colour = false, bool verbose = false);
// Why cases are in error, each reason once, as a compiler would print it.
std::string errors_text(const Report& report);
std::string exclusions_text(const std::vector<Exclusion>& exclusions);

std::string cases_text(const std::vector<Case>& cases);
std::string devices_text(const std::vector<DeviceInfo>& devices,
                         const std::vector<std::pair<std::string, std::string>>& absent);

}  // namespace kgauge
