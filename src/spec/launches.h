// Reads what a spec says about building and launching code.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

// The source, the options and the one launch of a step or of a C++ reference.
Code read_code(const Point& point, const Item& step, const std::vector<Tensor>& tensors);

// Sets the codes, steps and constants. Steps that share a source and its options share one build.
void read_steps(const Point& point, const KernelSpec& kernel, const std::vector<Tensor>& tensors,
                Implementation& implementation);

}  // namespace kgauge
