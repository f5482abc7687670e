// Chooses how many copies of a case's tensors the timed launches go round, and whether the cache is evicted too.
#pragma once

#include "case/case.h"

namespace kgauge {

struct Rotation {
  int64_t copies = 1;
  int64_t batch = 1;   // launches in a sample; never more than `copies` unless one copy can be reused at once
  bool evict = false;  // before each pass round the ring
  bool cold = false;

  [[nodiscard]] std::string method() const;
};

Rotation plan_rotation(const Case& c, const DeviceInfo& device, bool cold, int64_t wanted_batch);

}  // namespace kgauge
