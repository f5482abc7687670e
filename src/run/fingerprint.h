// Digests that tell whether a saved result is still of the case that would run now.
#pragma once

#include "run/job.h"

namespace kgauge {

// Of its keys and of its kernels' own source files. It is the same wherever the spec lies.
std::string spec_digest(const Spec& spec);
std::string options_digest(const RunOptions& options);

// Of a case: its spec, data files, device and options, the environment, and kgauge's own build. What its compiler and
// linker read is known only from its builds.
class Fingerprinter {
 public:
  explicit Fingerprinter(const Job& job);
  std::string of(const Case& c, const CaseAssignment& assignment);

 private:
  HubKernel hub_;
  std::string shared_;
  std::map<std::string, std::string> hosts_;  // their stamps, by path
};

// For each of the job's cases.
Strings fingerprints(const Job& job);

}  // namespace kgauge
