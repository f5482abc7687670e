#include "measure/ring.h"

namespace kgauge {

Ring::Ring(const Footprint& footprint, Device& device, const std::vector<Placed>& kernels, Copies& staged,
           const Rotation& rotation)
    : device_(device), kernels_(kernels), staged_(staged), rotation_(rotation), written_(rotation.copies) {
  for (size_t i = 0; i < footprint.tensors.size(); ++i) {
    if (!footprint.tensors[i].is_restored()) continue;
    device.copy(staged.at(i), originals_.emplace_back(i, Block(device, footprint.tensors[i].bytes())).second);
  }
  if (rotation.copies > 1) own_.emplace(device, footprint.tensors, rotation.copies).replicate(staged);
  calls_.resize(kernels.size());
  for (int64_t copy = 0; copy < rotation.copies; ++copy) {
    for (size_t i = 0; i < kernels.size(); ++i)
      calls_[i].push_back(kernels[i].kernel->bind(copies().select(kernels[i].tensors).slot(copy)));
  }
  // Making the copies has just warmed the cache.
  if (rotation.cold && !rotation.evict) device.evict_cache();
}

void Ring::restore(int64_t copy) {
  if (originals_.empty() || !written_[copy]) return;
  for (const auto& [tensor, original] : originals_) device_.copy(original, copies().at(tensor, copy));
  written_[copy] = false;
}

void Ring::sample(Timer& timer, size_t kernel) {
  const int64_t count = rotation_.copies;
  if (Callable* callable = kernels_[kernel].kernel->callable()) callable->before_sample();
  if (rotation_.evict && next_ == 0) {
    for (int64_t copy = 0; copy < count; ++copy) restore(copy);
    device_.evict_cache();
  }
  // Half a ring ahead, so that the restored data has left the cache again by the time that it is used.
  const int64_t ahead = count >= 2 * rotation_.batch ? count / 2 : 0;
  for (int64_t i = 0; i < std::min(rotation_.batch, count) && !rotation_.evict; ++i)
    restore((next_ + i + ahead) % count);
  for (int64_t i = 0; i < std::min(rotation_.batch, count); ++i) written_[(next_ + i) % count] = true;
  timer.sample([this, &calls = calls_[kernel], count] {
    for (int64_t i = 0; i < rotation_.batch; ++i) {
      calls[next_]();
      if (++next_ == count) next_ = 0;
    }
  });
}

std::vector<std::pair<int64_t, int64_t>> Ring::written() const {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (int64_t copy = 0; copy < rotation_.copies; ++copy) {
    if (!written_[copy]) continue;
    if (copy == 0 || !written_[copy - 1]) runs.emplace_back(copy, 0);
    ++runs.back().second;
  }
  return runs;
}

}  // namespace kgauge
