// Turns a spec into its Cases on one device.
#pragma once

#include "model/case.h"
#include "spec/spec.h"

namespace kgauge {

struct DeviceChoice {
  DeviceName name;
  DeviceInfo info;
  std::string absence;      // why there is no such device, if there is none
  bool beside_gpu = false;  // another device in the run is a GPU
};

// Stands in for a device that is not there, so that its cases are still named and their mistakes still found.
DeviceChoice absent_device(const DeviceName& name, const std::string& why);

struct Expansion {
  std::vector<Case> cases;
  // Variants that `where` rules out are cases too, which are skipped, unless there are too many.
  std::vector<Exclusion> exclusions;
};

// The timed points, then the [check] points; at each, every kernel of the device's backend in every variant.
Expansion expand_spec(const Spec& spec, const DeviceChoice& device, const Strings& filters = {});

}  // namespace kgauge
