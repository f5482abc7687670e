// What `gate`, `compare` and `select` do. Each returns the exit code.
#pragma once

#include "cli/commands.h"
#include "gate/gate.h"

namespace kgauge {

struct ComparisonRequest {
  GateRequest gate;
  GateOptions options;
  Both<std::string> targets;
  bool force = false;
  std::optional<double> timeout_s;
  // For manifests.
  std::optional<int> devices;
  Strings tiers;
  std::string what = "paths";
  bool check = false, quiet = false;
};

int gate_command(const Request& request, const ComparisonRequest& comparing);
int compare_command(const Request& request, const ComparisonRequest& comparing);
int select_command(const ComparisonRequest& request);

}  // namespace kgauge
