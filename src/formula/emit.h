// Generates the routines that evaluate a plan, in the portable dialect.
#pragma once

#include "formula/plan.h"
#include "formula/precision.h"

namespace kgauge {

// Everything that may change without a new compile.
struct Binding {
  std::vector<uintptr_t> addresses;  // of each of the plan's tensors
  Tile tile;
  Precision precision;
  std::map<int, double> half_steps;  // of the inputs that the kernel quantises

  [[nodiscard]] double half_step(int tensor) const { return half_steps.contains(tensor) ? half_steps.at(tensor) : 0; }
};

// Shapes, addresses and axis values are not in the text but in `words`, which follow a kg::Job as the routines'
// parameters. So one compile serves a whole sweep.
struct StageCode {
  std::string text;
  std::vector<int64_t> words;
};

// A stage's routines are named by `routine_name`:
//   "map"                      one item for each element
//   "reduce", "merge"          one for each element and split, then one for each element
//   "left", "right", "unpack"  one for each element of that matrix
//   "reduce", "carry", "scan"  one for each row and split of a scan, one for each row, and then as the first
//   "scatter", "gather"        one for each term, then one for each element
//   "keys", "pass", "unpack"   one for each term of a sort or an FFT, as its pass says, and one for each element
//   "twiddle"                  one for each term in a row of an FFT
// In a recurrence, the elements are those of one step.
StageCode emit_stage(const Plan& plan, size_t stage, const Binding& binding);
std::string routine_name(size_t stage, std::string_view part);

// The complete source of all stages.
std::string emit_source(const Plan& plan);

// The reference has no value on these inputs.
class OutsideDomain : public Error {
 public:
  using Error::Error;
};
// What kg::checked reported, as an error at the formula's line.
[[noreturn]] void fail_on_subscript(const Plan& plan, uint64_t fault);

}  // namespace kgauge
