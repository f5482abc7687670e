// kgauge's C++ interface: benchmarks that are lambdas, and the layer below them. It needs C++17, and no nvcc.
#pragma once

#include "kgauge/benchmark.hpp"
#include "kgauge/device.hpp"
