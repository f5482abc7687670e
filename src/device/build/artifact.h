// An Artifact: what a build gives.
#pragma once

#include "base/archive.h"

namespace kgauge {

struct Artifact {
  std::string binary;  // in the backend's own form
  std::string log;
  // Of the command and of all that it read. Where that is not known, no other build has the same.
  std::string identity;
  Strings inputs;  // the files that it read, without the system's
  // The shared libraries that loading it brings in, without the language's runtimes and the device vendor's. Their
  // state outlives a case, and the loader keeps only one of each name.
  Strings libraries;
  std::string libraries_digest;
  double build_ms = 0;  // when it was made
};
KGAUGE_FIELDS(Artifact, binary, log, identity, inputs, libraries, libraries_digest, build_ms)

}  // namespace kgauge
