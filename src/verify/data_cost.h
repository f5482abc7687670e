// The FLOPs and bytes of a formula whose conditions or indices read the inputs, on the values that are timed.
#pragma once

#include "model/result.h"
#include "verify/context.h"

namespace kgauge {

// Replaces the result's counts that are upper limits, if they can be counted. `inputs` are row-major.
void count_on_inputs(const Problem& problem, const VerificationContext& context, const std::vector<Block>& inputs,
                     Result& result);

}  // namespace kgauge
