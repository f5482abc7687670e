// Compiles CUDA source in this process.
#pragma once

#include "base/text.h"

namespace kgauge {

struct NvrtcResult {
  bool succeeded = false;
  std::string log;
  std::string cubin;
  Strings symbols;  // one for each name asked for
};

// Tells one release of the library from another. It does not load the library, so a cache hit never has to.
std::string nvrtc_identity();
NvrtcResult compile_with_nvrtc(const std::string& unit, const Strings& options, const Strings& names);

}  // namespace kgauge
