// Reads the arguments of a launch.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

std::vector<Argument> read_arguments(const Point& point, const Item& list, const std::vector<Tensor>& tensors);
// These need no type. A scalar whose label is a name in the scope stands for that value, which may be a dtype.
std::vector<Argument> read_python_arguments(const Point& point, const Item& list, const std::vector<Tensor>& tensors);
// A struct's field or a constant: bytes, with no binding of their own.
Argument read_plain_value(const Point& point, const Item& item, const std::vector<Tensor>& tensors);

}  // namespace kgauge
