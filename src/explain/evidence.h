// What is known of one kernel of a call, as the rules ask for it, and what a rule makes of that.
#pragma once

#include <cmath>

#include "model/result.h"

namespace kgauge {

using Kinds = std::initializer_list<InstructionKind>;

struct Evidence {
  const Result& result;
  const DeviceInfo& device;
  std::string kernel;
  Resources resources;  // empty where nothing is known
  KernelProfile profile;
  double time_us = 0;  // of all its launches in a call

  [[nodiscard]] const Counters* counters() const { return profile.counters ? &*profile.counters : nullptr; }
  [[nodiscard]] double of_roof() const { return result.roofline ? result.roofline->fraction : 0; }
  [[nodiscard]] bool is_compute_bound() const { return result.roofline && result.roofline->bound == "compute"; }
  // Of the busiest unit. Without counters, the share of the roof stands in.
  [[nodiscard]] double utilisation() const;
  // Of warps' time.
  [[nodiscard]] double stalled_on(std::initializer_list<double Stalls::*> reasons) const;

  // Empty if neither its code nor its counters are known.
  [[nodiscard]] std::optional<bool> uses_tensor_cores() const;

  [[nodiscard]] bool is_sampled() const;
  [[nodiscard]] bool has(Kinds kinds) const { return hottest(kinds) != nullptr; }
  // By samples, or else by a guess at how often each runs and what it costs.
  [[nodiscard]] double share_of(Kinds kinds) const;
  // Null if there is none. No kinds means any.
  [[nodiscard]] const Site* hottest(Kinds kinds) const;
  [[nodiscard]] Location line_of(Kinds kinds) const;
  // In bytes. Zero if there is none.
  [[nodiscard]] int widest(Kinds kinds) const;
  // In the most deeply nested loops that do arithmetic.
  [[nodiscard]] int in_inner_loops(Kinds kinds) const;
};

// What a rule has found.
struct Lead {
  Bottleneck cause;
  double cost;  // a guess at the share of the kernel's time that it takes, for the ranking
  Location where;
  std::string text;
  double most_gain = INFINITY;  // the factor by which mending it can speed the kernel up, where that can be reckoned
};
using Leads = std::vector<Lead>;

// "38%"
std::string percent_text(double share);

// Those of global memory that coalescing would save, and those of local memory.
double wasted_sectors(const Evidence& evidence);

// Each adds what it finds.
void look_at_launch(const Evidence& evidence, Leads& leads);
void look_at_memory(const Evidence& evidence, Leads& leads);
void look_at_instructions(const Evidence& evidence, Leads& leads);
void look_at_processor(const Evidence& evidence, Leads& leads);
// Last, since it looks at what the others have found.
void look_at_latency(const Evidence& evidence, Leads& leads);

}  // namespace kgauge
