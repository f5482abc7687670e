// Reads a GPU's clocks, and what holds them down, through NVML.
#pragma once

#include <functional>

#include "device/facts.h"

namespace kgauge {

// Where NVML is missing, the reader gives empty Clocks.
std::function<Clocks()> open_clock_reader(const std::string& pci_bus_id);

}  // namespace kgauge
