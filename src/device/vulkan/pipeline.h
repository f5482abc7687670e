// One launch of a shader, as a compute pipeline.
#pragma once

#include "device/device.h"
#include "device/vulkan/context.h"
#include "device/vulkan/signature.h"

namespace kgauge::vulkan {

class Pipeline {
 public:
  // Checks the launch against the shader, and the shader against the device.
  Pipeline(Context& context, const Shader& shader, Launch launch);

  // Returns false if the shader has none of that name or id.
  bool set_constant(const std::string& name, const std::string& bytes, DType type);
  // `spare` is for the bindings that get null.
  Call bind(const std::vector<Span>& tensors, const Span& spare);
  Resources resources();

 private:
  // With the constants as they are now.
  VkPipeline specialised();
  void settle_geometry(std::map<uint32_t, std::string>& constants);
  [[nodiscard]] VkDescriptorBufferInfo range_of(const Argument& argument, const Span& span) const;

  Context& context_;
  const Instance& vk_;
  Launch launch_;
  Interface interface_;
  Signature signature_;
  bool has_exact_ranges_;
  std::map<uint32_t, std::string> constants_;  // the bytes of those that are set, by their ids
  std::array<uint32_t, 3> groups_{}, block_{};
  Handle<VkShaderModule> module_;
  Handle<VkDescriptorSetLayout> set_layout_;
  Handle<VkPipelineLayout> layout_;
  Handle<VkPipeline> pipeline_;
};

}  // namespace kgauge::vulkan
