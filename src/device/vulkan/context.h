// A logical device with one queue, whose commands run one after another, and its buffers.
#pragma once

#include <optional>

#include "device/memory.h"
#include "device/vulkan/features.h"

namespace kgauge::vulkan {

class Context;

class Memory : public Buffer {
 public:
  // In the device's own memory, or else mapped on the host.
  Memory(Context& context, int64_t size_bytes, bool mapped);

  [[nodiscard]] uintptr_t address() const override { return 0; }
  [[nodiscard]] VkBuffer buffer() const { return buffer_.get(); }
  [[nodiscard]] int64_t size_bytes() const { return size_bytes_; }
  [[nodiscard]] void* on_host() const { return on_host_; }
  static const Memory& of(const Span& span) { return *static_cast<const Memory*>(span.buffer); }

 private:
  int64_t size_bytes_;
  Handle<VkDeviceMemory> memory_;
  Handle<VkBuffer> buffer_;
  void* on_host_ = nullptr;
};

class Context {
 public:
  Context(VkPhysicalDevice physical_device, bool with_layer);

  const Instance& vk;
  const bool validated;
  VkPhysicalDevice physical;
  const Features features;
  VkPhysicalDeviceProperties properties{};
  uint32_t timestamp_bits = 0;
  int dispatches = 0;  // so far
  // While this is set nothing is submitted unasked, so that no wait for the host falls within a sample.
  bool in_sample = false;

  [[nodiscard]] VkDevice device() const { return device_.get(); }

  // The object is destroyed only once the commands that may use it have run.
  template <typename T, typename Info, typename Destroy>
  Handle<T> create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, T*), const Info& info,
                   Destroy destroy, std::string_view doing) {
    T made{};
    check(make(device(), &info, nullptr, &made), doing);
    return owned(made, destroy);
  }
  template <typename T, typename Destroy>
  Handle<T> owned(T made, Destroy destroy) {
    return {made, [this, destroy](T each) {
              submit();
              destroy(device(), each, nullptr);
            }};
  }

  // For a command that is to start once all earlier ones have ended.
  VkCommandBuffer next_command();
  // For a timestamp, which no later command need wait for: before the work that it times, and after it.
  VkCommandBuffer before_work();
  VkCommandBuffer after_work() { return recorded_ > 0 ? commands_ : before_work(); }
  void finish();

  void write(const Span& to, const void* from);
  void read(const Span& from, void* to);
  void copy(const Span& from, const Span& to);
  void set(const Span& to, uint8_t byte);

 private:
  // Waits for the commands too. A failure is kept for `finish`.
  void submit();
  void add_barrier(VkPipelineStageFlags stages, VkAccessFlags accesses);
  Span staging();

  Handle<VkDevice> device_;
  VkQueue queue_ = nullptr;
  VkCommandBuffer commands_ = nullptr;
  int recorded_ = 0;
  bool needs_barrier_ = false;
  VkResult failure_ = VK_SUCCESS;
  Handle<VkCommandPool> pool_;
  std::optional<Memory> staging_;
};

// The family of its first queue for compute shaders, if it has one.
std::optional<uint32_t> compute_family(const Instance& vk, VkPhysicalDevice device);

}  // namespace kgauge::vulkan
