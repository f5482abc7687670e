// Results as JSON, in the schema that docs/results.md describes.
#pragma once

#include "model/comparison.h"
#include "report/ceilings.h"
#include "report/report.h"

namespace kgauge {

// The HTML page gets one line, with long lists of samples thinned.
enum class JsonFor { File, Page };

std::string report_json(const Report& report, JsonFor reader = JsonFor::File);
std::string comparison_json(const Comparison& comparison, JsonFor reader = JsonFor::File);
std::string ceilings_json(const std::vector<CeilingsReport>& reports);
// For `list`: each case's name, costs and whether it would be skipped.
std::string cases_json(const std::vector<Case>& cases, const std::vector<Exclusion>& exclusions,
                       const std::vector<DeviceInfo>& devices);
// `absent` holds pairs of a backend's name and why it has no device.
std::string devices_json(const std::vector<DeviceInfo>& devices,
                         const std::vector<std::pair<std::string, std::string>>& absent);

}  // namespace kgauge
