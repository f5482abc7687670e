// The worker process, in which all of the user's code and all drivers run.
#pragma once

#include "device/backend.h"

namespace kgauge {

// Opens the device and answers requests on the channel until the parent closes it.
[[noreturn]] void serve_as_worker(const DeviceName& name, const DeviceOptions& options);

}  // namespace kgauge
