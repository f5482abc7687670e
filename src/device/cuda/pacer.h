// Keeps the host's time out of a sample: the stream is held until the sample's launches are all enqueued. It knows no
// driver and no real clock.
#pragma once

#include <functional>
#include <map>

namespace kgauge {

// So many operations fit in the driver's queue, however large their arguments. About a thousand small ones do.
constexpr int kSurelyQueued = 128;

class Pacer {
 public:
  struct Stream {
    // A hold gives up at its limit, or work that waits for the GPU would wait for ever.
    std::function<void(double limit_s)> hold;
    std::function<void()> release;
    std::function<bool()> gave_up;  // the last hold
    std::function<double()> now_s;
  };
  enum class Hold { None, Kept, GaveUp };
  struct Enqueued {
    double host_s = 0;
    Hold hold = Hold::None;
  };

  explicit Pacer(Stream stream) : stream_(std::move(stream)) {}
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer() { release(); }

  // A kernel's first sample is never held, which tells how long a hold must last.
  Enqueued enqueue(size_t kernel, const std::function<void()>& work, bool may_hold);
  void release();
  // For a timer that can count them.
  void set_operations(size_t kernel, int count) { kernels_[kernel].operations = count; }

 private:
  struct Known {
    double host_s = -1;  // of its last sample
    int operations = 0;
    int give_ups = 0;  // in a row
  };

  Stream stream_;
  std::map<size_t, Known> kernels_;
  bool holding_ = false;
  double held_at_s_ = 0;
};

}  // namespace kgauge
