// Facts about this machine's processor and memory.
#pragma once

#include "device/facts.h"

namespace kgauge {

const DeviceInfo& processor_info();
// The model and its instruction sets: what -march=native depends on.
const std::string& processor_identity();
Clocks processor_clocks();
// Whether other processes, or a quota, keep a thread on each core from running.
bool processor_is_contended();

}  // namespace kgauge
