// Joins saved results, and makes sure that each shard and each case is there exactly once.
#pragma once

#include "model/findings.h"

namespace kgauge {

struct SavedFile {
  std::string name;
  Findings findings;
};

Findings merge_findings(std::vector<SavedFile> files);

}  // namespace kgauge
