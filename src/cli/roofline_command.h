// `kgauge roofline`: a device's measured ceilings, or a part's nominal ones, and the bound that they set for some work.
#pragma once

#include "cli/commands.h"

namespace kgauge {

struct RooflineRequest {
  Strings parts;             // nominal ones, in place of this machine's devices
  std::string bytes, flops;  // as they were typed
  std::string dtype = "f16";
  bool refresh = false, list = false;
};

int roofline_command(const Request& request, const RooflineRequest& roofline);

}  // namespace kgauge
