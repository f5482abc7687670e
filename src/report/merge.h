// Joins saved results, and makes sure that each shard and each case is there exactly once.
#pragma once

#include "model/contents.h"

namespace kgauge {

struct SavedFile {
  std::string name;
  Contents contents;
};

Contents merge_contents(std::vector<SavedFile> files);

}  // namespace kgauge
