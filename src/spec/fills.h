// Reads the fills of a spec's tensors.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

// An input's `fill`, or its default, and another tensor's `init`.
void read_fills(const Point& point, const Item& entry, Tensor& tensor);
// One of an input's fills, outside any spec.
Fill parse_fill(const std::string& text, const Tensor& tensor, const Location& where);
// "x.npy", "weights.safetensors" or "weights.safetensors:name", checked against the tensor that it is for.
Fill read_file_fill(const Point& point, const Item& item, const Tensor& tensor);

// Whether a plain type has this value, or for a float one that it rounds to without overflow.
bool can_hold(DType type, double value);

}  // namespace kgauge
