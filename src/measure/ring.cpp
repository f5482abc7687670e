#include "measure/ring.h"

#include <algorithm>

namespace kgauge {

Ring::Ring(const Footprint& footprint, Device& device, const std::vector<Placed>& kernels, Copies& staged,
           const Rotation& rotation, const Redraw& redraw)
    : device_(device), kernels_(kernels), staged_(staged), rotation_(rotation), written_(rotation.copies) {
  for (size_t i = 0; i < footprint.tensors.size(); ++i) {
    if (!footprint.tensors[i].is_restored()) continue;
    device.copy(staged.at(i), originals_.emplace_back(Original{i, Block(device, footprint.tensors[i].bytes())}).block);
  }
  if (rotation.copies > 1) own_.emplace(device, footprint.tensors, rotation.copies).replicate(staged);
  if (own_ && redraw && rotation.cold && !device.info().is_gpu) vary(footprint.tensors, redraw);
  calls_.resize(kernels.size());
  for (int64_t copy = 0; copy < rotation.copies; ++copy) {
    for (size_t i = 0; i < kernels.size(); ++i)
      calls_[i].push_back(kernels[i].kernel->bind(copies().select(kernels[i].tensors).slot(copy)));
  }
  // Making the copies has just warmed the cache.
  if (rotation.cold && !rotation.evict) device.evict_cache();
}

void Ring::vary(const std::vector<Tensor>& tensors, const Redraw& redraw) {
  // A processor's branch predictor learns tens of thousands of outcomes by heart.
  constexpr int64_t kUnlearntElements = int64_t{1} << 19;
  int64_t elements = 1;
  for (const Tensor& tensor : tensors) elements = std::max(elements, tensor.input ? element_count(tensor.shape) : 0);
  const int64_t distinct = std::min(ceil_div(kUnlearntElements, elements), rotation_.copies);
  for (size_t i = 0; i < tensors.size() && distinct > 1; ++i) {
    if (!tensors[i].input || !redraw(tensors[i], own_->at(i, 1, distinct - 1))) continue;
    varied_ = true;
    for (int64_t done = distinct; done < rotation_.copies; done += distinct) {
      const int64_t more = std::min(distinct, rotation_.copies - done);
      device_.copy(own_->at(i, 0, more), own_->at(i, done, more));
    }
    for (Original& original : originals_) {
      if (original.tensor != i) continue;
      original = {i, Block(device_, own_->at(i, 0, distinct).size_bytes), distinct};
      device_.copy(own_->at(i, 0, distinct), original.block);
    }
  }
}

void Ring::repeat_on_staged_values(Timer& timer, size_t kernel) {
  own_->replicate(staged_);
  for (Original& original : originals_) original.copies = 1;
  varied_ = false;
  written_.assign(written_.size(), false);
  next_ = 0;
  rotation_.evict = false;
  for (int64_t done = 0; done < rotation_.copies;) done += sample(timer, kernel);
  timer.collect();
}

void Ring::restore(int64_t copy) {
  if (originals_.empty() || !written_[copy]) return;
  for (const auto& [tensor, block, distinct] : originals_) {
    const Span to = copies().at(tensor, copy);
    device_.copy(block.part(copy % distinct * copies().stride_bytes(tensor), to.size_bytes), to);
  }
  written_[copy] = false;
}

int64_t Ring::sample(Timer& timer, size_t kernel, int64_t batches) {
  const int64_t count = rotation_.copies;
  if (Callable* callable = kernels_[kernel].kernel->callable()) callable->before_sample();
  if (rotation_.evict && next_ == 0) {
    for (int64_t copy = 0; copy < count; ++copy) restore(copy);
    device_.evict_cache();
  }
  // Half a ring ahead, so that the restored data has left the cache again by the time that it is used.
  const int64_t ahead = count >= 2 * rotation_.batch ? count / 2 : 0;
  if (rotation_.evict || !originals_.empty())
    batches = std::clamp((rotation_.evict ? count - next_ : ahead) / rotation_.batch, int64_t{1}, batches);
  const int64_t calls = batches * rotation_.batch;
  for (int64_t i = 0; i < std::min(calls, count) && !rotation_.evict; ++i) restore((next_ + i + ahead) % count);
  for (int64_t i = 0; i < std::min(calls, count); ++i) written_[(next_ + i) % count] = true;
  timer.choose_kernel(kernel);
  timer.sample([this, &bound = calls_[kernel], count, calls] {
    for (int64_t i = 0; i < calls; ++i) {
      bound[next_]();
      if (++next_ == count) next_ = 0;
    }
  });
  return calls;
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
