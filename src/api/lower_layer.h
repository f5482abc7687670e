// What the Python package shares with the lower layer of the C++ interface.
#pragma once

#include "device/device.h"
#include "kgauge/device.hpp"

namespace kgauge {

// `before_sample` may be empty.
api::Timing time_launch(Device& device, const Call& launch, const Call& before_sample, const api::TimeOptions& options);

}  // namespace kgauge
