// Reads what a kernel is judged by: its reference, its precision, and the work that it is credited with.
#pragma once

#include "case/case.h"
#include "spec/point.h"

namespace kgauge {

// The case's tensors must be set. `shared` is the point without the kernel's own params.
void read_standard(const Point& shared, const Point& point, const Item& kernel, Case& c);

}  // namespace kgauge
