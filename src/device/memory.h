// Memory on a device.
#pragma once

#include <cstdint>
#include <memory>

namespace kgauge {

class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  virtual ~Buffer() = default;
  // Where code on the device finds it. Zero on backends whose memory has no addresses.
  [[nodiscard]] virtual uintptr_t address() const = 0;
  // The driver's own object, where launches bind that and not an address.
  [[nodiscard]] virtual void* handle() const { return nullptr; }
};

// Part of a buffer. It owns nothing.
struct Span {
  Buffer* buffer = nullptr;
  int64_t offset_bytes = 0;
  int64_t size_bytes = 0;

  [[nodiscard]] uintptr_t address() const { return buffer->address() + static_cast<uintptr_t>(offset_bytes); }
  template <typename T = void>
  [[nodiscard]] T* pointer() const {
    return reinterpret_cast<T*>(address());
  }
  [[nodiscard]] Span part(int64_t offset, int64_t size) const { return {buffer, offset_bytes + offset, size}; }
};

}  // namespace kgauge
