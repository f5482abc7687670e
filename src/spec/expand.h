// Turns a spec into its Cases on one device.
#pragma once

#include "case/case.h"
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

// "rmsnorm/block/rows=4096,BLOCK=128", from the other parts of the name.
std::string case_id(const CaseName& name);

// A glob is matched against the id, and against the benchmark's and the kernel's names. No globs match everything.
bool matches_filters(const CaseName& name, const Strings& globs);

// The timed points, then the [check] points; at each, every kernel of the device's backend in every variant.
std::vector<Case> expand_spec(const Spec& spec, const DeviceChoice& device, const Strings& filters = {});

}  // namespace kgauge
