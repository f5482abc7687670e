// Chooses how many copies of a case's tensors the timed launches go round, and whether the cache is evicted too.
#pragma once

#include "model/case.h"

namespace kgauge {

struct Rotation {
  int64_t copies = 1;
  int64_t batch = 1;   // launches in a sample; never more than `copies` unless one copy can be reused at once
  bool evict = false;  // before each pass round the ring
  bool cold = false;

  [[nodiscard]] std::string method() const;
};

// The buffers that one or more kernels run on.
struct Footprint {
  std::vector<Tensor> tensors;
  double traffic_bytes = 0;  // of one launch
  bool rotates = true;
  bool traffic_at_most = false;  // it may touch any small part of that
};

Rotation plan_rotation(const Footprint& footprint, const DeviceInfo& device, bool cold, int64_t wanted_batch);

}  // namespace kgauge
