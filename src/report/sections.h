// A run's results as tables of text, for a terminal and for Markdown alike.
#pragma once

#include "report/columns.h"
#include "report/report.h"

namespace kgauge {

// Neighbours with one key share a table.
Strings section_key(const Result& result);
// `within_page` moves the axes above their rows where a table would be too wide for a terminal.
std::vector<Table> report_tables(const Report& report, bool within_page);

}  // namespace kgauge
