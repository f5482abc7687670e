// A run's results as tables of text, for a terminal and for Markdown alike.
#pragma once

#include "report/columns.h"
#include "report/report.h"

namespace kgauge {

// Neighbours with one key share a table.
Strings section_key(const Result& result);

struct TableStyle {
  bool within_page = false;  // the axes move above their rows where a table would be too wide for a terminal
  bool verbose = false;      // every case gets a row, and the times more columns
};
std::vector<Table> report_tables(const Report& report, const TableStyle& style);
// Lines that sum up the cases which have no row unless the style is verbose.
Strings unlisted_lines(const Report& report);

}  // namespace kgauge
