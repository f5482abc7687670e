// Turns a manifest into the specs and the built programs of both sides.
#pragma once

#include "gate/manifest.h"
#include "gate/programs.h"
#include "gate/revisions.h"

namespace kgauge {

struct ManifestRequest {
  std::string file;
  Host host;
  int iterations = 50, warmup = 5;  // the programs' two arguments
};

struct GatePlan {
  Both<Strings> specs;
  std::vector<Program> programs;
  Strings warnings;
};

// The base's rows count too, so that a row which was dropped is MISSING.
GatePlan plan_manifest(const ManifestRequest& request, Revisions& revisions, const Setting& setting);

}  // namespace kgauge
