#include "measure/rotation.h"

#include <algorithm>
#include <cmath>

namespace kgauge {
namespace {

// A copy is used again only after this many caches' worth of other data has gone through.
// A processor's cache holds on to part of a stream that is too long for it: at 2, streams read about 15% too fast.
constexpr double kGpuCachesBetweenUses = 2, kProcessorCachesBetweenUses = 4;
// Each copy costs a bound launch and a check. Smaller cases evict between passes instead.
constexpr int64_t kMostCopies = 256;
// The checked copy, the inputs' originals and the reference need the rest.
constexpr double kShareOfMemory = 0.25;

}  // namespace

std::string Rotation::method() const {
  if (evict) return copies > 1 ? "rotation+eviction" : "flush";
  return copies > 1 ? "rotation" : "none";
}

Rotation plan_rotation(const Footprint& footprint, const DeviceInfo& device, bool cold, int64_t wanted_batch) {
  double footprint_bytes = 0;
  double largest_bytes = 1;
  bool restores = false;
  for (const Tensor& tensor : footprint.tensors) {
    const auto stride_bytes = static_cast<double>(round_up(tensor.bytes(), device.alignment_bytes));
    footprint_bytes += stride_bytes;
    largest_bytes = std::max(largest_bytes, stride_bytes);
    restores |= tensor.is_restored();
  }
  if ((footprint.tensors.empty() && footprint.rotates) || (!cold && !restores)) return {.batch = wanted_batch};
  if (cold && !footprint.rotates) return {.evict = true, .cold = true};

  const double fitting = std::min(kShareOfMemory * static_cast<double>(device.memory_bytes) / footprint_bytes,
                                  static_cast<double>(device.largest_buffer_bytes) / largest_bytes - 1);
  const int64_t most = footprint.rotates
                           ? std::clamp(static_cast<int64_t>(fitting), int64_t{1}, std::max(kMostCopies, wanted_batch))
                           : 1;
  const int64_t batch = std::min(wanted_batch, most);
  if (!cold) return {.copies = batch, .batch = batch};

  // Only what the kernel touches pushes other data out: a gather reads little of its table, and scratch may idle.
  const double traffic_bytes = std::clamp(footprint.traffic_bytes, 1.0, footprint_bytes);
  const double caches = device.is_gpu ? kGpuCachesBetweenUses : kProcessorCachesBetweenUses;
  const double between = std::ceil(caches * static_cast<double>(device.cache_bytes) / traffic_bytes);
  // A restored copy is put back half a ring ahead of its launch, so the ring is twice as long.
  const double needed = restores ? 2 * (between + static_cast<double>(batch)) : between + 1;
  if (needed <= static_cast<double>(most) && !footprint.traffic_at_most)
    return {.copies = static_cast<int64_t>(needed), .batch = batch, .cold = true};
  const int64_t copies = round_up(static_cast<int64_t>(std::min(needed, static_cast<double>(most))), batch);
  return {.copies = std::min(copies, most / batch * batch), .batch = batch, .evict = true, .cold = true};
}

}  // namespace kgauge
