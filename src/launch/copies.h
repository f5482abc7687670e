// Device memory for one or more copies of a case's tensors, between guard bands.
#pragma once

#include "device/reference_device.h"
#include "model/case.h"

namespace kgauge {

// Each tensor has one buffer: a guard band, its copies at equal strides, and a band that starts at its very last byte.
class Copies {
 public:
  Copies(Device& device, const std::vector<Tensor>& tensors, int64_t count, bool guarded = true);

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t stride_bytes(size_t tensor) const { return parts_.at(tensor).stride_bytes; }
  // From copy `first` through `count` copies.
  [[nodiscard]] Span at(size_t tensor, int64_t first = 0, int64_t count = 1) const;
  // Every tensor of one copy.
  [[nodiscard]] std::vector<Span> slot(int64_t copy) const;
  // The same memory, seen as these tensors alone.
  [[nodiscard]] Copies select(const std::vector<size_t>& tensors) const;

  // Each tensor's bands get the byte of the same place in `bytes`.
  void poison_guards(const std::vector<uint8_t>& bytes);
  // Takes the tensors from `original`'s first copy into every copy here, and poisons the bands as it did.
  void replicate(const Copies& original);

  struct Damage {
    size_t tensor;
    bool after;
    int64_t nearest_bytes, farthest_bytes;  // from the tensor's edge, counting from 1
  };
  // The first band that no longer holds its poison.
  [[nodiscard]] std::optional<Damage> find_damage() const;

 private:
  struct Part {
    Block block;
    int64_t size_bytes, stride_bytes, guard_bytes;
    [[nodiscard]] Span guard(bool after) const {
      return block.part(after ? block.size_bytes - guard_bytes : 0, guard_bytes);
    }
  };

  Device& device_;
  int64_t count_;
  std::vector<Part> parts_;
  std::vector<uint8_t> poison_;
};

}  // namespace kgauge
