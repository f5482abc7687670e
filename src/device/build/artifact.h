// An Artifact: what a build gives.
#pragma once

#include "device/listing.h"
#include "device/resources.h"

namespace kgauge {

// What the compiler and the disassembler tell of the code.
struct CodeFacts {
  std::vector<Resources> kernels;
  Listing listing;  // only of code that is to be explained
};
KGAUGE_FIELDS(CodeFacts, kernels, listing)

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
  CodeFacts facts;
};
KGAUGE_FIELDS(Artifact, binary, log, identity, inputs, libraries, libraries_digest, build_ms, facts)

}  // namespace kgauge
