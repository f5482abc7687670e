// What a run does with each case.
#pragma once

#include "measure/options.h"
#include "verify/options.h"

namespace kgauge {

struct RunOptions {
  bool timed = true;  // false for `check`
  // For the kernel's part of one case, loading included. Compiling and the reference do not count against it.
  double timeout_s = 60;
  VerifyOptions verify;
  MeasureOptions measure;
  bool roofline = true;
  bool explain = false;
  bool counters = true;  // under `explain`
};
KGAUGE_FIELDS(RunOptions, timed, timeout_s, verify, measure, roofline, explain, counters)

}  // namespace kgauge
