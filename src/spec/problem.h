// Reads what a kernel is judged by: its problem, and the accuracy that it is held to.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

// `tensors` are the inputs and the outputs. `shared` is the point without any kernel's own params.
Problem read_problem(const Point& shared, const Scope& axes, std::vector<Tensor> tensors);

// Sets the precision and the tolerance of a case that has its problem and its steps.
void read_accuracy(const Point& point, const Item& kernel, Case& c);

}  // namespace kgauge
