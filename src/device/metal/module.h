// A Metal library's kernels, with a pipeline for each set of values of their function constants.
#pragma once

#include "device/device.h"
#include "device/metal/queue.h"

namespace kgauge {

std::unique_ptr<Module> load_metal_module(MTL::Device& device, MetalQueue& queue, const Code& code);

}  // namespace kgauge
