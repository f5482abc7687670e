// Verifies the specs of both sides, and matches their cases.
#pragma once

#include "gate/setting.h"

namespace kgauge {

struct SpecSides {
  Both<Strings> targets;
  bool tolerant = false;       // a spec of the base's with a mistake is left out, with a warning
  bool one_benchmark = false;  // the sides match whatever their benchmarks are called
};

// A sound variant.
struct Contender {
  Case c;
  Result result;
  std::vector<double> times_us;  // one for each round
};

struct Match {
  Pair* pair;
  Both<std::vector<Contender>> contenders;
  bool pooled = false;
};

// Adds a pair to the comparison for each case of either side.
std::vector<Match> match_specs(const SpecSides& sides, const Setting& setting, Comparison& comparison);

// Makes the side speak for this variant.
void represent(Side& side, const Contender& contender);

}  // namespace kgauge
