// Turns a spec into its Cases on one device.
#pragma once

#include "spec/case_maker.h"
#include "spec/winners.h"

namespace kgauge {

struct Expansion {
  std::vector<Case> cases;
  // Variants that `where` rules out are cases too, which are skipped, unless there are too many.
  std::vector<Exclusion> exclusions;
};

// The timed points, then the [check] points; at each, every kernel of the device's backend in every variant.
Expansion expand_spec(const Spec& spec, const DeviceChoice& device, const Strings& filters = {},
                      const Winners& winners = {});

}  // namespace kgauge
