// The benchmarks that this program has registered.
#pragma once

#include <list>

#include "base/files.h"
#include "kgauge/benchmark.hpp"
#include "spec/item.h"

namespace kgauge {

inline Location location_of(const api::Where& where) { return {display_path(where.file), where.line}; }

struct api::Benchmark::State {
  Item root;                      // as a spec would have it
  std::vector<Function> kernels;  // one for each under "kernel"
  Function reference;
  std::string mistake;  // the first, which cannot be thrown while statics are being made
};

std::list<api::Benchmark::State>& registered_benchmarks();

}  // namespace kgauge
