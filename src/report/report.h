// A run's results, and what follows from setting them side by side.
#pragma once

#include "model/contents.h"
#include "model/origin.h"
#include "model/result.h"

namespace kgauge {

struct Standing {
  std::optional<double> speedup;  // the baseline's time over this case's
  // Of its kernel's variants at these axes, it is the fastest that failed nowhere. Set only where there is a choice.
  bool fastest_variant = false;
  bool fails_elsewhere = false;  // its variant is wrong or crashes at some point of the axes
};

// One for each result. The baseline is its fastest variant on the same device, or else on the one device that has it.
std::vector<Standing> standings(const Report& report);

// 1 for a wrong or crashed case, else 2 for one in error, else 3 if nothing ran or was verified, else 0.
int exit_code(const Report& report);

// "3 cases: 2 ok, 1 wrong"
std::string report_summary(const Report& report);

// Null unless the case was timed and did not fail, before or after: a wrong answer has no speed.
const Timing* shown_timing(const Result& result);

// From the median to the further end of its interval.
double reach_us(const Timing& timing);

// In GB/s and GFLOP/s, at the median.
std::optional<double> gbps(const Result& result);
std::optional<double> gflops(const Result& result);

}  // namespace kgauge
