// The variants that `kgauge tune` chose, which --winners runs in place of a kernel's whole space.
#pragma once

#include "model/tuning.h"
#include "spec/case_maker.h"

namespace kgauge {

class Winners {
 public:
  Winners() = default;
  // From what `tune` wrote with --export or --json.
  explicit Winners(const std::string& file);

  // Empty if there is none.
  [[nodiscard]] const std::string& file() const { return file_; }
  // On any device. Empty if the kernel was not tuned.
  [[nodiscard]] std::vector<const Tuning*> of(const Spec& spec, const KernelSpec& kernel) const;
  // The winner at these axes, or if they were not tuned, each of the kernel's winners. Params that were added since
  // keep all their values. Fails if the kernel was tuned only on other models of device.
  [[nodiscard]] std::vector<Scope> variants(const Spec& spec, const KernelSpec& kernel, const DeviceChoice& device,
                                            const Scope& axes) const;

 private:
  std::string file_;
  std::vector<Tuning> tunings_;
};

}  // namespace kgauge
