// Reads a spec's tensors and their fills.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

// Inputs, outputs and the kernel's scratch, in that order, with the kernel's layouts. They are known to fit the device.
std::vector<Tensor> read_tensors(const Point& point, const Item& kernel, const DeviceInfo& device);

// "x.npy", "weights.safetensors" or "weights.safetensors:name", checked against the tensor that it is for.
// One of an input's fills, outside any spec.
Fill parse_fill(const std::string& text, const Tensor& tensor, const Location& where);
Fill read_file_fill(const Point& point, const Item& item, const Tensor& tensor);

// Whether a plain type has this value, or for a float one that it rounds to without overflow.
bool can_hold(DType type, double value);

// The tensor's place, or -1.
int find_tensor(const std::vector<Tensor>& tensors, std::string_view name);
Strings tensor_names(const std::vector<Tensor>& tensors);

}  // namespace kgauge
