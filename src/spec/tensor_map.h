// Reads `{ tma = "x", box = [..] }`, and holds it to what the bulk copy engine can do.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

// `argument` is what its `tma` names.
Argument read_tensor_map(const Point& point, const Item& item, Argument argument, const std::vector<Tensor>& tensors);

}  // namespace kgauge
