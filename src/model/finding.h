// A Finding: one reason why a kernel is as slow as it is.
#pragma once

#include <array>

#include "base/archive.h"

namespace kgauge {

enum class Bottleneck {
  AtRoof,
  Rereads,
  Uncoalesced,
  NarrowLoads,
  BankConflicts,
  Spills,
  LowOccupancy,
  TooFewBlocks,
  Tail,
  Divergence,
  Atomics,
  Barriers,
  Latency,
  F64Arithmetic,
  NoTensorCores,
  LaunchGaps,
  HostBound,
  NotVectorised,
  OneThread,
};
constexpr auto names_of(Bottleneck /*any*/) {
  return std::array{"at-roof",     "rereads",       "uncoalesced",    "narrow-loads",   "bank-conflicts",
                    "spills",      "low-occupancy", "too-few-blocks", "tail",           "divergence",
                    "atomics",     "barriers",      "latency",        "f64-arithmetic", "no-tensor-cores",
                    "launch-gaps", "host-bound",    "not-vectorised", "one-thread"};
}

struct Finding {
  Bottleneck cause = Bottleneck::AtRoof;
  Location where;      // may be empty
  std::string kernel;  // empty if it is of the call as a whole
  std::string text;    // the evidence, and what to change
  // What mending this alone can give. Nothing if no limit is known.
  std::optional<double> speedup_at_most;
};

template <typename AnyArchive>
void fields(AnyArchive& archive, Finding& finding) {
  auto& [cause, where, kernel, text, speedup_at_most] = finding;
  archive("cause", cause);
  archive.null_if_default("file", where.file);
  archive.null_if_default("line", where.line);
  archive.null_if_default("kernel", kernel);
  archive.all("text, speedup_at_most", text, speedup_at_most);
}

}  // namespace kgauge
