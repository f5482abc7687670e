// Verifies the specs of both sides, and pairs their cases.
#pragma once

#include "gate/setting.h"

namespace kgauge {

struct SpecSides {
  Both<Strings> targets;
  bool tolerant = false;       // a spec of the base's with a mistake is left out, with a warning
  bool one_benchmark = false;  // the sides match whatever their benchmarks are called
  // Is called before the base's specs are read, with the files that head's cases are known to read. May be empty.
  std::function<void(const std::set<std::string>& inputs, Strings& base_targets)> before_base;
};

// Adds a pair to the comparison for each case of either side. Returns the files that the base's cases read.
std::set<std::string> pair_specs(SpecSides sides, const Setting& setting, Comparison& comparison);

}  // namespace kgauge
