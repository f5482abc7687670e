// Makes the Case of any variant at one point of a spec's axes, on one device.
#pragma once

#include "model/case.h"
#include "spec/point.h"

namespace kgauge {

struct DeviceChoice {
  DeviceName name;
  DeviceInfo info;
  std::string absence;      // why there is no such device, if there is none
  bool beside_gpu = false;  // another device in the run is a GPU
};

// Stands in for a device that is not there, so that its cases are still named and their mistakes still found.
DeviceChoice absent_device(const DeviceName& name, const std::string& why);

struct AxesPoint {
  Scope axes;
  bool timed = true;  // false for a [check] shape
};
// The timed points, and then those that only [check] has.
std::vector<AxesPoint> axes_points(const Spec& spec, const DeviceChoice& device);
// At most, without listing them.
double count_axes_points(const Spec& spec, const DeviceChoice& device);

class CaseMaker {
 public:
  CaseMaker(const Spec& spec, const DeviceChoice& device, AxesPoint point);

  [[nodiscard]] const Scope& axes() const { return point_.axes; }
  // What expressions can name before a variant is chosen.
  [[nodiscard]] const Point& shared() const { return shared_; }
  [[nodiscard]] CaseName name_of(const KernelSpec& kernel, const Scope& variant) const;
  // Gives a case that has its name the rest, or a refusal. Fails on a mistake in the spec.
  void complete(const KernelSpec& kernel, Case& c);

 private:
  [[nodiscard]] bool asks_device(const KernelSpec& kernel) const;
  void read_case(const KernelSpec& kernel, Case& c);
  std::shared_ptr<const Problem> problem_of(std::vector<Tensor> tensors);

  const Spec& spec_;
  const DeviceChoice& device_;
  AxesPoint point_;
  Point shared_;
  std::vector<std::shared_ptr<const Problem>> problems_;
};

}  // namespace kgauge
