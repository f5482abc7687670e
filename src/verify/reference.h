// Computes what each output should be, and how far a sound kernel may be from it.
#pragma once

#include "formula/plan.h"
#include "verify/context.h"
#include "verify/phase.h"

namespace kgauge {

struct ReferenceJob {
  const Problem& problem;
  const VerificationContext& context;
  const std::vector<Block>& inputs;  // row-major
  Precision precision;
  bool correlated = false;
  double tile_elements = 0;  // the most that a formula's intermediates may hold at once; 0 for what suits the device
  OnPhase on_phase = [](Phase) {};
  bool added = false;  // the inputs are of kgauge's choosing, so what would overflow in a kernel is not known
  bool sparse = false;
};

// A planted fault: the reduction of one of a formula's stages leaves out a part of its longest index.
struct LostTerms {
  size_t stage;
  int64_t start, count;
};
// The first elements of each output with that fault. Only a corner of them is evaluated, and the rest are `sound`.
std::vector<Expected> evaluate_formula_with(const LostTerms& lost, const ReferenceJob& job,
                                            const std::vector<Expected>& sound);

// One for each of the case's tensors; those of outputs are set.
// The formula may be one that was derived from the problem's, with further tensors after those.
std::vector<Expected> evaluate_formula(const Formula& formula, const ReferenceJob& job);
// From a C++ function or from files.
std::vector<Expected> evaluate_given(const ReferenceJob& job);
// From a callable, whose host works out the bounds too.
std::vector<Expected> evaluate_traced(const ReferenceJob& job);

// By whichever of those serves the problem.
std::vector<Expected> evaluate_reference(const ReferenceJob& job);
// Widens the bounds of outputs in block formats by what quantising loses.
void allow_for_quantisers(const ReferenceJob& job, const std::vector<Expected>& expected);

}  // namespace kgauge
