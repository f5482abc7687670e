// Reads a spec's tensors.
#pragma once

#include "model/case.h"
#include "spec/fills.h"
#include "spec/point.h"

namespace kgauge {

// Inputs, outputs and the kernel's scratch, in that order, with the kernel's layouts. They are known to fit the device.
std::vector<Tensor> read_tensors(const Point& point, const Item& kernel, const DeviceInfo& device);

// The tensor's place, or -1.
int find_tensor(const std::vector<Tensor>& tensors, std::string_view name);
Strings tensor_names(const std::vector<Tensor>& tensors);

}  // namespace kgauge
