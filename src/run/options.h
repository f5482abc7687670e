// What a run does with each case.
#pragma once

#include "measure/options.h"
#include "verify/options.h"

namespace kgauge {

struct RunOptions {
  bool timed = true;  // false for `check`
  // For the kernel's part of one case. Compiling and the reference do not count against it.
  double timeout_s = 60;
  VerifyOptions verify;
  MeasureOptions measure;
  bool digest_code = false;
  bool roofline = true;
};

}  // namespace kgauge
