// Metal's buffers, and the one command queue, which runs one command buffer at a time.
#pragma once

#include <vector>

#include "device/memory.h"
#include "device/metal/api.h"
#include "device/timer.h"

namespace kgauge {

// In shared storage, which the host reads and writes directly.
class MetalBuffer : public Buffer {
 public:
  MetalBuffer(MTL::Device& device, int64_t size_bytes);
  [[nodiscard]] uintptr_t address() const override { return address_; }
  [[nodiscard]] void* handle() const override { return buffer_.get(); }
  static MTL::Buffer* of(const Span& span) { return static_cast<MTL::Buffer*>(span.buffer->handle()); }

 private:
  Ref<MTL::Buffer> buffer_;
  uintptr_t address_ = 0;
};

// Command buffers that share no resource may overlap on the GPU, so each is committed only once the last has completed.
class MetalQueue {
 public:
  explicit MetalQueue(MTL::Device& device);
  MetalQueue(const MetalQueue&) = delete;
  MetalQueue& operator=(const MetalQueue&) = delete;
  ~MetalQueue() { abandon(); }

  // For one dispatch, which runs after all that has been encoded. `counted` is false if the caller may encode several.
  MTL::ComputeCommandEncoder* dispatch_encoder(bool counted = true);
  MTL::BlitCommandEncoder* blit_encoder();
  // Commits what has been encoded, and does not wait for that.
  void submit();
  // This and `submit` throw if a command buffer has failed.
  void finish();
  // Leaves nothing open or running, and never throws.
  void abandon();

  // What was submitted while a sample was being taken.
  struct Recording {
    std::vector<Ref<MTL::CommandBuffer>> buffers;
    Sample counts;
  };
  void record_into(Recording* recording) { recording_ = recording; }

 private:
  MTL::CommandBuffer* open_buffer();
  void end_encoding();
  void wait();

  Ref<MTL::CommandQueue> queue_;
  Ref<MTL::CommandBuffer> open_, running_;
  Ref<MTL::ComputeCommandEncoder> compute_;
  Ref<MTL::BlitCommandEncoder> blit_;
  Recording* recording_ = nullptr;
  int unsubmitted_ = 0;
};

// By the GPU's timestamps, unless this device never gives any.
std::unique_ptr<Timer> make_metal_timer(MetalQueue& queue, bool has_timestamps);
// Whether any of a few command buffers gets them.
bool gives_timestamps(MetalQueue& queue, const std::function<void()>& work);

}  // namespace kgauge
