// Launches kernels on one copy of their tensors after another, with the restoring and evicting between the samples.
#pragma once

#include "launch/copies.h"
#include "launch/kernel.h"
#include "measure/rotation.h"

namespace kgauge {

// A kernel, and where each of its tensors is among those of a footprint.
struct Placed {
  Kernel* kernel;
  std::vector<size_t> tensors;
};

class Ring {
 public:
  // `staged` holds the tensors as they are before a launch. A ring of one copy runs in it.
  Ring(const Footprint& footprint, Device& device, const std::vector<Placed>& kernels, Copies& staged,
       const Rotation& rotation);

  // Enqueues one timed batch.
  void sample(Timer& timer, size_t kernel = 0);

  [[nodiscard]] const Copies& copies() const { return own_ ? *own_ : staged_; }
  // The runs of copies, as first and count, that hold what a timed launch wrote.
  [[nodiscard]] std::vector<std::pair<int64_t, int64_t>> written() const;

 private:
  void restore(int64_t copy);

  Device& device_;
  std::vector<Placed> kernels_;
  Copies& staged_;
  Rotation rotation_;
  std::optional<Copies> own_;
  std::vector<std::pair<size_t, Block>> originals_;  // of the restored tensors
  std::vector<std::vector<Call>> calls_;             // by kernel and copy
  std::vector<bool> written_;
  int64_t next_ = 0;
};

}  // namespace kgauge
