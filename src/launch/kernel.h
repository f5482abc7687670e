// A case's code, loaded on its device.
#pragma once

#include "device/reference_device.h"
#include "model/case.h"

namespace kgauge {

class Kernel {
 public:
  // There is an artifact for each of the implementation's codes.
  Kernel(const Case& c, Device& device, const std::vector<Artifact>& artifacts);

  [[nodiscard]] const std::vector<Tensor>& tensors() const { return tensors_; }
  // Null for compiled code.
  [[nodiscard]] Callable* callable() const { return implementation_.callable.get(); }

  // One invocation: every step, in order.
  Call bind(const std::vector<Span>& tensors);
  // After launches, and outside their timing: a callable's results reach the output tensors.
  void gather();
  void set_constants(const std::vector<Span>& tensors);
  [[nodiscard]] Strings notes() const;
  // Of each kernel in a call. Those that host code launches are known only from a timer's list of `launches`.
  [[nodiscard]] std::vector<Resources> resources(const std::vector<Resources>& launches = {}) const;
  [[nodiscard]] std::vector<LoadedCode> loaded_code() const;
  // To follow the reason of a fault.
  [[nodiscard]] std::string fault_hint() const;

 private:
  const Implementation& implementation_;
  std::vector<Tensor> tensors_;
  Device& device_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::vector<CodeFacts> facts_;  // of each
};

std::vector<Artifact> compile_all(const Implementation& implementation, const Device& device);

// Equal for two cases whose compiled code, launches and buffers are identical, whatever their tensors are called.
std::string code_digest(const Case& c, const std::vector<Artifact>& artifacts);

// Throws WrongAnswer if the driver counts launches and the sample shows that the device did not do the work.
void require_device_work(const Sample& sample, const TimerInfo& timer, std::string_view when);

}  // namespace kgauge
