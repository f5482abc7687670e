// Finds the choice among tied indices that explains a kernel's outputs.
#pragma once

#include "verify/output.h"
#include "verify/reference.h"

namespace kgauge {

// The reference of a formula, with its ties broken as the kernel has broken them, wherever that is a right answer.
// `output` gives one copy of a tensor as the kernel left it, which is valid until the next call.
std::vector<Expected> evaluate_with_kernels_ties(const ReferenceJob& job,
                                                 const std::function<OutputCheck(size_t)>& output);

}  // namespace kgauge
