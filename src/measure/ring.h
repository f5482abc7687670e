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

// Fills a span with other values of a tensor's first fill. Returns false, and does nothing, if the tensor has none.
using Redraw = std::function<bool(const Tensor&, const Span&)>;

class Ring {
 public:
  // `staged` holds the tensors as they are before a launch. A ring of one copy runs in it.
  Ring(const Footprint& footprint, Device& device, const std::vector<Placed>& kernels, Copies& staged,
       const Rotation& rotation, const Redraw& redraw = {});

  // Enqueues one timed sample of several batches, or of as many as can run with nothing between them. Returns its
  // calls.
  int64_t sample(Timer& timer, size_t kernel = 0, int64_t batches = 1);

  // Whether only the first copy holds the staged values, and the others have been redrawn.
  [[nodiscard]] bool is_varied() const { return varied_; }
  // Gives every copy the staged values, and goes once round the ring.
  void repeat_on_staged_values(Timer& timer, size_t kernel);

  [[nodiscard]] const Copies& copies() const { return own_ ? *own_ : staged_; }
  // The runs of copies, as first and count, that hold what a timed launch wrote.
  [[nodiscard]] std::vector<std::pair<int64_t, int64_t>> written() const;

 private:
  // A restored tensor, as each of the first few copies starts. The others repeat those.
  struct Original {
    size_t tensor;
    Block block;
    int64_t copies = 1;
  };

  void vary(const std::vector<Tensor>& tensors, const Redraw& redraw);
  void restore(int64_t copy);

  Device& device_;
  std::vector<Placed> kernels_;
  Copies& staged_;
  Rotation rotation_;
  std::optional<Copies> own_;
  std::vector<Original> originals_;
  std::vector<std::vector<Call>> calls_;  // by kernel and copy
  std::vector<bool> written_;
  int64_t next_ = 0;
  bool varied_ = false;
};

}  // namespace kgauge
