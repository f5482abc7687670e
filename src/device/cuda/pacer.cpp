#include "device/cuda/pacer.h"

#include <algorithm>
#include <utility>

namespace kgauge {
namespace {

// One hold covers samples that take this long to enqueue, which is too short to fill the driver's queue.
constexpr double kRenewalS = 0.002;
// A hold outlasts twice the host's expected time by the least limit. A desktop's watchdog ends a kernel after 2 s.
constexpr double kLeastLimitS = 0.005, kMostLimitS = 1;
constexpr double kMostQueued = 2048;
// The second hold is longer than the call took under the first, so only a call that waits for the GPU outlasts both.
constexpr int kMostGiveUps = 2;

}  // namespace

Pacer::Enqueued Pacer::enqueue(size_t kernel, const std::function<void()>& work, bool may_hold) {
  Known& known = kernels_[kernel];
  const bool holds = may_hold && known.host_s >= 0 && known.give_ups < kMostGiveUps;
  // A single operation has no gaps to show the host in.
  const bool has_gaps = known.operations != 1;
  if (!holds || (has_gaps && stream_.now_s() - held_at_s_ + known.host_s > kRenewalS)) release();
  if (holds && !holding_) {
    const double queued_s = known.host_s * std::min(kMostQueued / std::max(known.operations, 1), 1.0);
    stream_.hold(std::min(kLeastLimitS + (has_gaps ? 2 * queued_s : 0), kMostLimitS));
    holding_ = true;
    held_at_s_ = stream_.now_s();
  }
  const double start_s = stream_.now_s();
  work();
  const Enqueued enqueued{stream_.now_s() - start_s, !holds              ? Hold::None
                                                     : stream_.gave_up() ? Hold::GaveUp
                                                                         : Hold::Kept};
  // A chain that overflows the queue outlasts any hold, and still needs one for its first part.
  if (enqueued.hold == Hold::GaveUp && known.operations > kSurelyQueued) return enqueued;
  known.host_s = enqueued.host_s;
  if (holds) known.give_ups = enqueued.hold == Hold::GaveUp && has_gaps ? known.give_ups + 1 : 0;
  return enqueued;
}

void Pacer::release() {
  if (std::exchange(holding_, false)) stream_.release();
}

}  // namespace kgauge
