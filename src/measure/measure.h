// Times verified kernels: one on its own, or several in turn.
#pragma once

#include <functional>

#include "measure/interleave.h"
#include "measure/ring.h"
#include "model/result.h"

namespace kgauge {

// The timer and the ring of copies of kernels that share their buffers, ready to be sampled.
class Measurement {
 public:
  struct Setup {
    Device& device;
    Footprint footprint;
    std::vector<Placed> kernels;
    // Gives the tensors as they are before a launch, with the outputs poisoned.
    std::function<Copies&()> stage;
    // One launch of each kernel, if that is known from an earlier timing. Nothing is probed then, nor any clock read.
    std::vector<double> estimates_us;
    bool beside_others = false;
  };

  Measurement(const Setup& setup, const MeasureOptions& options);
  Measurement(const Measurement&) = delete;
  Measurement& operator=(const Measurement&) = delete;

  // One sample of each kernel named, in that order.
  std::vector<Sample> take(const std::vector<size_t>& order);
  [[nodiscard]] SampleSource source(size_t kernel);
  [[nodiscard]] const Ring& ring() const { return *ring_; }
  // Sums the samples up, and adds to `notes` what a reader of the figure should know.
  Timing finish(size_t kernel, Sampled sampled, Strings& notes);

 private:
  struct Seen {
    double launch_us = 0;
    std::optional<int> launches;
    Strings notes;
  };

  Device& device_;
  MeasureOptions options_;
  bool reads_clocks_;
  std::unique_ptr<Timer> timer_;
  TimerInfo timer_info_;
  double start_s_ = 0;
  std::vector<Seen> seen_;  // of each kernel
  Rotation rotation_;
  std::optional<Ring> ring_;
  int64_t pool_ = 1;
};

}  // namespace kgauge
