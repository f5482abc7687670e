// Metal libraries, from .metal source that is compiled at run time, or from a .metallib.
#pragma once

#include "device/code.h"
#include "device/metal/api.h"

namespace kgauge {

struct MetalLibrary {
  Ref<MTL::Library> library;
  Strings functions;     // the name there of each launch's entry
  std::string identity;  // equal for two libraries of the same code
  Strings headers;       // that were pasted in
};

// Metal keeps what it compiles in a disk cache of its own. It may be called from many threads.
MetalLibrary load_metal_library(MTL::Device& device, const Code& code);

}  // namespace kgauge
