// Times verified kernels: one on its own, or several in turn.
#pragma once

#include <functional>

#include "measure/interleave.h"
#include "measure/observations.h"
#include "measure/ring.h"
#include "measure/second_opinion.h"
#include "model/result.h"

namespace kgauge {

struct Earlier {
  double launch_us = 0;
  std::string timer;
};
KGAUGE_FIELDS(Earlier, launch_us, timer)

// The timer and the ring of copies of kernels that share their buffers, ready to be sampled.
class Measurement {
 public:
  struct Setup {
    Device& device;
    Footprint footprint;
    std::vector<Placed> kernels;
    // Gives the tensors as they are before a launch, with the outputs poisoned.
    std::function<Copies&()> stage;
    Redraw redraw;  // may be empty
    // What an earlier timing found of each kernel. Nothing is probed or checked then, nor any clock read.
    std::vector<Earlier> earlier;
    bool beside_others = false;
  };

  Measurement(const Setup& setup, const MeasureOptions& options);
  Measurement(const Measurement&) = delete;
  Measurement& operator=(const Measurement&) = delete;

  // One sample of each kernel named, in that order.
  std::vector<Sample> take(const std::vector<size_t>& order);
  [[nodiscard]] SampleSource source(size_t kernel);
  [[nodiscard]] const Ring& ring() const { return *ring_; }
  // For a ring whose copies differ: see Ring.
  void repeat_on_staged_values(size_t kernel) { ring_->repeat_on_staged_values(timer(), kernel); }
  // One more sample, for a timer that is not its own.
  void replay(Timer& timer, size_t kernel) { ring_->sample(timer, kernel); }
  [[nodiscard]] int64_t calls_in_sample() const { return rotation_.batch; }
  // Sums the samples up, and adds to `notes` what a reader of the figure should know.
  Timing finish(size_t kernel, Sampled sampled, Strings& notes);

  // Whether the device's best timer has missed some of the work, and so some of its launches.
  [[nodiscard]] bool missed_work() const { return missed_work_; }
  // Why the time cannot be relied on, if the timers disagree and none is left that could settle it.
  [[nodiscard]] const std::string& doubt() const { return doubt_; }

 private:
  [[nodiscard]] Timer& timer() const { return *timers_.at(chosen_); }
  void probe(const Setup& setup);
  // Makes the ring that suits the timer.
  void arrange(const Setup& setup);
  void check_timer(const Setup& setup);
  Reading read(Timer& timer);

  Device& device_;
  MeasureOptions options_;
  bool is_first_timing_;
  Footprint footprint_;
  std::vector<std::unique_ptr<Timer>> timers_;  // the best first
  size_t chosen_ = 0;
  TimerInfo timer_info_;
  double start_s_ = 0;
  std::vector<double> launches_us_;  // of each kernel
  std::vector<Observations> observations_;
  int operations_ = 0;
  bool stateful_ = false, side_stream_ = false, one_by_one_ = false;
  Rotation rotation_;
  std::optional<Ring> ring_;
  int64_t pool_ = 1;
  Strings notes_;
  std::optional<SecondOpinion> second_opinion_;
  std::optional<double> host_us_;
  bool missed_work_ = false;
  std::string doubt_;
};

}  // namespace kgauge
