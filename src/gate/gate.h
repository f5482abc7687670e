// The two ways to ask whether a change made something slower. Both throw Interrupted after Ctrl-C.
#pragma once

#include "gate/manifest_plan.h"

namespace kgauge {

// Shell commands, which are run on each side.
struct Scripts {
  Strings build, run;
};

struct GateRequest {
  std::string base_ref;
  Scripts scripts;
  ManifestRequest manifest;  // if its file is set
};

// The working tree against its merge-base with `base_ref`. If nothing else is asked for, the target is this folder.
Comparison run_gate(const GateRequest& request, const Setting& setting);

// Two specs, folders, suites or programs, live; or two saved files. With scripts, two folders to run them in.
Comparison run_compare(const Both<std::string>& targets, const Scripts& scripts, const Setting& setting, bool force);

}  // namespace kgauge
