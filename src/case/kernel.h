// A case's code, loaded on its device.
#pragma once

#include "case/case.h"
#include "device/workbench.h"

namespace kgauge {

class Kernel {
 public:
  Kernel(const Case& c, Device& device);

  // One invocation: every step, in order.
  Call bind(const std::vector<Span>& tensors);
  // After launches, and outside their timing: a callable's results reach the output tensors.
  void gather();
  void set_constants(const std::vector<Span>& tensors);

 private:
  const Case& case_;
  Device& device_;
  std::vector<std::unique_ptr<Module>> modules_;
};

// Equal for two cases whose compiled code, launches and buffers are identical.
std::string code_digest(const Case& c, const Device& device);

// Throws WrongAnswer if the driver counts launches and the sample shows that the device did not do the work.
void require_device_work(const Sample& sample, const TimerInfo& timer, std::string_view when);

}  // namespace kgauge
