// The CPU beside another device, for specs with `offload = true`.
#pragma once

#include "report/columns.h"
#include "report/report.h"

namespace kgauge {

// The fastest sound kernel of each side at one point of the axes.
struct OffloadRow {
  const Result* host;  // in f32, if the CPU has no kernel for the point's own dtypes
  const Result* device;

  [[nodiscard]] double speedup() const { return host->timing->median_us / device->timing->median_us; }
  [[nodiscard]] double speedup_with_copies() const { return host->timing->median_us / *device->timing->round_trip_us; }
};

// The rows of one benchmark, device and choice of dtypes, from the least work to the most.
struct OffloadSeries {
  std::string dtypes;  // "T=f32"
  std::vector<OffloadRow> rows;
  // The first row from which the device wins in every one, if it wins in the last.
  std::optional<size_t> wins_from, wins_from_with_copies;
};

std::vector<OffloadSeries> offload_series(const Report& report);
// One for each benchmark and device that has a pair.
std::vector<Table> offload_tables(const Report& report);

}  // namespace kgauge
