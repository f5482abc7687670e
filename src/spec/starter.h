// A spec and a kernel to start from, cut out of a built-in op.
#pragma once

#include "device/backend.h"

namespace kgauge {

struct StarterFile {
  std::string name, content;
};

// The spec first. It holds the op in full, and its last kernel for the backend, which by custom is the one for any
// shape. Then come that kernel's source and headers, all for one folder.
std::vector<StarterFile> starter_files(const std::string& op, const Backend& backend);

}  // namespace kgauge
