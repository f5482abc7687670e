// Launches a kernel between poisoned guard bands, and finds what it did to memory that is not its own.
#pragma once

#include "launch/copies.h"
#include "launch/kernel.h"
#include "verify/context.h"

namespace kgauge {

class CheckedLaunch {
 public:
  // Launches take turns among these ways of poisoning memory.
  static constexpr int kPoisons = 3;
  // How outputs and scratch with no starting value are left for a launch. Zeros serve only to explain a failure.
  enum class Outputs { Poisoned, Kept, Zeroed };

  CheckedLaunch(Device& device, Kernel& kernel, VerificationContext& context, Copies staged);

  void set_inputs(const std::vector<Block>& row_major);
  // Copies the inputs in and poisons the rest.
  void stage(int poison, Outputs outputs = Outputs::Poisoned);
  void stage_with_other_poison() { stage((poison_ + 1) % kPoisons); }
  Sample launch(bool list_launches = false);
  // Stages, and launches behind a kernel that writes these inputs only after it has let its dependents start. Returns
  // false, and does nothing, if the device has no such launches.
  bool launch_behind_producer(const std::vector<size_t>& late);

  // What the kernel did to the guard bands or the inputs of these copies, if anything.
  std::optional<Failure> find_stray_write(const Copies& copies, int64_t first, int64_t count);
  // Of all outputs.
  uint64_t checksum();

  [[nodiscard]] Copies& staged() { return staged_; }
  [[nodiscard]] uint8_t output_poison() const;
  [[nodiscard]] const TimerInfo& timer_info() const { return timer_info_; }

 private:
  const std::vector<Tensor>& tensors_;
  Device& device_;
  Kernel& kernel_;
  VerificationContext& context_;
  Copies staged_;
  Call call_;
  TimerInfo timer_info_;
  std::vector<Block> arranged_;  // the inputs in the kernel's layout
  int poison_ = 0;
};

}  // namespace kgauge
