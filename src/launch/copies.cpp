#include "launch/copies.h"

#include <algorithm>

namespace kgauge {
namespace {

// A band is as long as its tensor, within these limits: long enough to hold a row or a block of threads that runs
// over, and short enough to read back after every checked launch.
constexpr int64_t kLeastGuardBytes = int64_t{64} << 10;
constexpr int64_t kMostGuardBytes = int64_t{512} << 10;

}  // namespace

Copies::Copies(Device& device, const std::vector<Tensor>& tensors, int64_t count, bool guarded)
    : device_(device), count_(count) {
  for (const Tensor& tensor : tensors) {
    const int64_t size = tensor.bytes();
    const int64_t stride = round_up(size, device.info().alignment_bytes);
    const int64_t guard = guarded ? std::min(round_up(size, kLeastGuardBytes), kMostGuardBytes) : 0;
    parts_.push_back({Block(device, 2 * guard + (count - 1) * stride + size), size, stride, guard});
  }
}

Span Copies::at(size_t tensor, int64_t first, int64_t count) const {
  const Part& part = parts_.at(tensor);
  return part.block.part(part.guard_bytes + first * part.stride_bytes,
                         (count - 1) * part.stride_bytes + part.size_bytes);
}

std::vector<Span> Copies::slot(int64_t copy) const {
  std::vector<Span> spans;
  for (size_t tensor = 0; tensor < parts_.size(); ++tensor) spans.push_back(at(tensor, copy));
  return spans;
}

Copies Copies::select(const std::vector<size_t>& tensors) const {
  Copies selected(device_, {}, count_);
  for (const size_t tensor : tensors) selected.parts_.push_back(parts_.at(tensor));
  return selected;
}

void Copies::poison_guards(const std::vector<uint8_t>& bytes) {
  poison_ = bytes;
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].guard_bytes == 0) continue;
    for (const bool after : {false, true}) device_.set(parts_[i].guard(after), poison_.at(i));
  }
}

void Copies::replicate(const Copies& original) {
  poison_guards(original.poison_);
  for (size_t tensor = 0; tensor < parts_.size(); ++tensor) {
    device_.copy(original.at(tensor), at(tensor));
    for (int64_t done = 1; done < count_; done *= 2) {
      const int64_t more = std::min(done, count_ - done);
      device_.copy(at(tensor, 0, more), at(tensor, done, more));
    }
  }
}

std::optional<Copies::Damage> Copies::find_damage() const {
  std::vector<uint8_t> band;
  for (size_t i = 0; i < parts_.size(); ++i) {
    for (const bool after : {true, false}) {
      band.resize(parts_[i].guard_bytes);
      if (band.empty()) continue;
      device_.read(parts_[i].guard(after), band.data());
      if (band[0] == poison_.at(i) && std::equal(band.begin() + 1, band.end(), band.begin())) continue;
      if (!after) std::reverse(band.begin(), band.end());
      const auto changed = [&](uint8_t byte) { return byte != poison_[i]; };
      return Damage{i, after, std::find_if(band.begin(), band.end(), changed) - band.begin() + 1,
                    band.rend() - std::find_if(band.rbegin(), band.rend(), changed)};
    }
  }
  return std::nullopt;
}

}  // namespace kgauge
