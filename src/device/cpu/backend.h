// The CPU backend's entry in the list of backends.
#pragma once

#include "device/backend.h"

namespace kgauge {

Backend cpu_backend();

}  // namespace kgauge
