// A run in the formats of tools that keep or compare timings. A case that failed has no time in any of them.
#pragma once

#include "report/report.h"

namespace kgauge {

std::string google_benchmark_json(const Report& report);
std::string bencher_json(const Report& report);
// For github-action-benchmark's customSmallerIsBetter.
std::string github_benchmark_json(const Report& report);

}  // namespace kgauge
