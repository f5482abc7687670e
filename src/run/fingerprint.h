// Digests that tell whether a saved result is still of the case that would run now.
#pragma once

#include "run/job.h"

namespace kgauge {

// Of its keys and of its kernels' own source files. It is the same wherever the spec lies.
std::string spec_digest(const Spec& spec);
std::string options_digest(const RunOptions& options);

// For each of the job's cases: its spec, data files, device and options, the environment, and kgauge's own build. What
// its compiler and linker read is known only from its builds.
Strings fingerprints(const Job& job);

}  // namespace kgauge
