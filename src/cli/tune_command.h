// `kgauge tune`.
#pragma once

#include "cli/commands.h"
#include "tune/options.h"

namespace kgauge {

struct TuneRequest {
  SearchLimits limits;
  Strings exports;
  std::string replay;  // a recorded space, in place of targets
};

int tune_command(const Request& request, const TuneRequest& tuning);

}  // namespace kgauge
