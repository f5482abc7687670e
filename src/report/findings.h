// All that one command has to report: a run, a comparison, or for `kgauge report` both.
#pragma once

#include "gate/comparison.h"
#include "report/report.h"

namespace kgauge {

struct Findings {
  std::optional<Report> run;
  std::optional<Comparison> comparison;
};

}  // namespace kgauge
