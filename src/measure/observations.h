// What a kernel's samples show beside its time.
#pragma once

#include <map>
#include <optional>

#include "base/text.h"
#include "device/timer.h"

namespace kgauge {

class Observations {
 public:
  void add(const Sample& sample, int64_t calls);

  [[nodiscard]] const Strings& notes() const { return notes_; }
  // Each kernel's median time in a call, in the order in which they first ran. Empty for a call of one operation.
  [[nodiscard]] std::vector<KernelTime> kernels() const;

 private:
  std::optional<int> launches_;
  Strings notes_;
  std::vector<KernelTime> kernels_;
  std::map<std::string, std::vector<double>> times_us_;
};

}  // namespace kgauge
