// Notices when a case's own code changes something that other code in its process would meet.
#pragma once

#include "base/process_state.h"
#include "device/device.h"
#include "model/case.h"
#include "verify/phase.h"

namespace kgauge {

// It compares the process before and after each stretch in which that code runs, so that what compilers and drivers do
// in between is not held against it.
class StateWatch {
 public:
  explicit StateWatch(Device& device) : device_(device) {}

  void add(const Case& c, const std::vector<Artifact>& artifacts);
  void enter(Phase phase);
  // "changes the working folder". Empty if nothing was seen.
  [[nodiscard]] std::string finish();

 private:
  void compare();

  Device& device_;
  bool kernel_on_host_ = false, reference_on_host_ = false, starts_threads_ = false;
  std::optional<ProcessState> before_;
  std::string settings_, change_;
};

}  // namespace kgauge
