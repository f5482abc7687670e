// What `kgauge tune` prints.
#pragma once

#include "report/columns.h"
#include "report/report.h"

namespace kgauge {

// For each search, its finalists in order and what became of the other variants.
std::vector<Table> tuning_tables(const Report& report);

// The results that deserve words of their own: the first few that fail in each way.
Report failures_of_tuning(const Report& report);

}  // namespace kgauge
