// How a kernel is to be verified.
#pragma once

#include <cstdint>
#include <string>
#include "base/archive.h"

namespace kgauge {

struct VerifyOptions {
  uint64_t seed = 0;
  std::string dump_folder;
  bool sanitize = false;  // a sanitizer watches the edges of the buffers, so there are no guard bands
  std::string tool;       // one of the sanitizer's further tools, for which the kernel is only launched
};

KGAUGE_FIELDS(VerifyOptions, seed, dump_folder, sanitize, tool)

}  // namespace kgauge
