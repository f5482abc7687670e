#include "device/vulkan/pipeline.h"

#include <algorithm>
#include <cstring>

namespace kgauge::vulkan {
namespace {

// The probes have this constant. They get their count of groups in it, and the groups in as many rows as it takes.
constexpr std::string_view kFoldedGroups = "kgauge_groups";

std::string word_of(int64_t value) { return {reinterpret_cast<const char*>(&value), sizeof(uint32_t)}; }

int64_t size_at(const Shape& sizes, size_t d) { return d < sizes.size() ? sizes[d] : 1; }

// Before anything else, because an older spirv-cross cannot read what an older driver lacks.
const Shader& supported(const Context& context, const Shader& shader, const Launch& launch) {
  for (const uint32_t capability : shader.capabilities()) {
    if (const std::string feature = context.features.lacking(capability); !feature.empty())
      fail_as(Cause::Unsupported, launch.entry_where, "the shader needs {}, which this device lacks", feature);
  }
  return shader;
}

// By the names that NVIDIA's driver, AMD's and Mesa's give them.
void add_statistic(Resources& resources, const VkPipelineExecutableStatisticKHR& statistic) {
  static const std::map<std::string, std::optional<int64_t> Resources::*> members{
      {"register count", &Resources::registers},
      {"vgprs", &Resources::registers},
      {"numusedvgprs", &Resources::registers},
      {"local memory size", &Resources::local_bytes},
      {"shared memory size", &Resources::shared_bytes},
      {"lds size", &Resources::shared_bytes},
      {"workgroup memory size", &Resources::shared_bytes}};
  const auto member = members.find(lower_case(statistic.name));
  if (member != members.end() && statistic.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
    resources.*member->second = static_cast<uint32_t>(statistic.value.u64);
}

}  // namespace

Pipeline::Pipeline(Context& context, const Shader& shader, Launch launch)
    : context_(context),
      vk_(context.vk),
      launch_(std::move(launch)),
      interface_(supported(context, shader, launch_).interface_for(launch_)),
      signature_(signature_of(launch_, interface_, shader.is_given)),
      has_exact_ranges_(context.validated || shader.asks_for_lengths()) {
  const VkPhysicalDeviceLimits& limits = context.properties.limits;
  if (launch_.shared_bytes > 0) fail(launch_.grid_where, "Vulkan has no `shared`; size the array by a constant");
  if (signature_.push_constants.size() > limits.maxPushConstantsSize ||
      signature_.bindings.size() > limits.maxPerStageDescriptorStorageBuffers) {
    fail_as(Cause::DoesNotFit, launch_.arguments_where,
            "the device takes at most {} buffers and {} bytes of push constants; pass less",
            limits.maxPerStageDescriptorStorageBuffers, limits.maxPushConstantsSize);
  }
  const std::vector<uint32_t> words = shader.words();
  const VkShaderModuleCreateInfo code{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = shader.spirv.size(), .pCode = words.data()};
  module_ = context.create(vk_.vkCreateShaderModule, code, vk_.vkDestroyShaderModule, "load a shader");
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const auto& [number, argument] : signature_.bindings)
    bindings.push_back({number, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  const VkDescriptorSetLayoutCreateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = static_cast<uint32_t>(bindings.size()),
                                            .pBindings = bindings.data()};
  set_layout_ =
      context.create(vk_.vkCreateDescriptorSetLayout, set, vk_.vkDestroyDescriptorSetLayout, "lay out buffers");
  VkDescriptorSetLayout set_layout = set_layout_.get();
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  static_cast<uint32_t>(signature_.push_constants.size())};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &set_layout,
                                          .pushConstantRangeCount = range.size > 0 ? 1U : 0U,
                                          .pPushConstantRanges = &range};
  layout_ = context.create(vk_.vkCreatePipelineLayout, layout, vk_.vkDestroyPipelineLayout, "lay out a pipeline");
}

bool Pipeline::set_constant(const std::string& name, const std::string& bytes, DType type) {
  const auto constant = std::find_if(interface_.constants.begin(), interface_.constants.end(), [&](const auto& each) {
    return each.name == name || std::to_string(each.id) == name;
  });
  if (constant == interface_.constants.end()) return false;
  const std::string value = type == DType::Bool && bytes.size() == 1 ? word_of(bytes[0]) : bytes;
  const Parameter& wanted = constant->parameter;
  if (std::ssize(value) != wanted.size_bytes || kg::is_float(type) != (wanted.kind == Parameter::Kind::Float))
    fail({}, "the constant '{}' is one {}; pass it as that", name, dtype_name(wanted.pointee.value_or(DType::U32)));
  if (std::exchange(constants_[constant->id], value) != value) pipeline_ = {};
  return true;
}

void Pipeline::settle_geometry(std::map<uint32_t, std::string>& constants) {
  const VkPhysicalDeviceLimits& limits = context_.properties.limits;
  Shape block(3);
  Shape groups(3);
  for (size_t d = 0; d < block.size(); ++d) {
    const auto [number, is_id] = interface_.work_group.at(d);
    block[d] = number;
    if (!is_id) continue;
    // A named constant often shares the id, and has the default that was meant, where the size's own is 1.
    int64_t usual = 1;
    for (const SpecialisationConstant& constant : interface_.constants)
      usual = std::max(usual, constant.id == number ? constant.default_value : 1);
    constants.try_emplace(number, word_of(launch_.block.empty() ? usual : size_at(launch_.block, d)));
    std::memcpy(&(block[d] = 0), constants[number].data(), sizeof(uint32_t));
  }
  for (size_t d = 0; d < block.size(); ++d) {
    if (block[d] < 1 || (!launch_.block.empty() && block[d] != size_at(launch_.block, d)))
      fail(launch_.grid_where, "the shader's work-group is {}; give that as `block`, or leave `block` out",
           format_shape(block));
    groups[d] = launch_.threads.empty() ? size_at(launch_.grid, d) : ceil_div(size_at(launch_.threads, d), block[d]);
  }
  for (const SpecialisationConstant& constant : interface_.constants) {
    if (constant.name != kFoldedGroups) continue;
    constants[constant.id] = word_of(groups[0]);
    groups[1] = ceil_div(groups[0], limits.maxComputeWorkGroupCount[0]);
    groups[0] = ceil_div(groups[0], groups[1]);
  }
  const Shape most_block(limits.maxComputeWorkGroupSize, limits.maxComputeWorkGroupSize + 3);
  const Shape most_groups(limits.maxComputeWorkGroupCount, limits.maxComputeWorkGroupCount + 3);
  const auto within = [](const Shape& sizes, const Shape& most) {
    return std::equal(sizes.begin(), sizes.end(), most.begin(), std::less_equal<>());
  };
  if (!within(block, most_block) || element_count(block) > limits.maxComputeWorkGroupInvocations ||
      !within(groups, most_groups)) {
    fail_as(Cause::DoesNotFit, launch_.grid_where,
            "a grid of {} with work-groups of {} is too large; this device allows {}, and {} with {} threads in all",
            format_shape(groups), format_shape(block), format_shape(most_groups), format_shape(most_block),
            limits.maxComputeWorkGroupInvocations);
  }
  std::copy(block.begin(), block.end(), block_.begin());
  std::copy(groups.begin(), groups.end(), groups_.begin());
}

VkPipeline Pipeline::specialised() {
  if (pipeline_) return pipeline_.get();
  std::map<uint32_t, std::string> constants = constants_;
  settle_geometry(constants);
  std::string data;
  std::vector<VkSpecializationMapEntry> entries;
  for (const auto& [id, bytes] : constants) {
    entries.push_back({id, static_cast<uint32_t>(data.size()), bytes.size()});
    data += bytes;
  }
  const VkSpecializationInfo values{static_cast<uint32_t>(entries.size()), entries.data(), data.size(), data.data()};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = context_.features.has_statistics() ? VkFlags{VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR} : 0,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module_.get(),
                .pName = interface_.entry.c_str(),
                .pSpecializationInfo = &values},
      .layout = layout_.get()};
  VkPipeline made{};
  const VkResult result = vk_.vkCreateComputePipelines(context_.device(), VK_NULL_HANDLE, 1, &info, nullptr, &made);
  if (result != VK_SUCCESS)
    fail_as(Cause::DoesNotFit, launch_.entry_where,
            "the driver refuses the shader (VkResult {}); use less shared memory, or see why with --sanitize",
            static_cast<int>(result));
  return (pipeline_ = context_.owned(made, vk_.vkDestroyPipeline)).get();
}

// Drivers drop an access beyond the range, which would hide it. So the range takes in the guard zone, unless the shader
// asks for an array's length, or the validation layer is to report such an access.
VkDescriptorBufferInfo Pipeline::range_of(const Argument& argument, const Span& span) const {
  const VkPhysicalDeviceLimits& limits = context_.properties.limits;
  if (span.offset_bytes % limits.minStorageBufferOffsetAlignment != 0) {
    fail(
        launch_.arguments_where,
        "this device can start a buffer only at a multiple of {} bytes, and '{}' is at {}; pass the offset as a scalar",
        limits.minStorageBufferOffsetAlignment, argument.label, argument.offset_bytes);
  }
  const Memory& memory = Memory::of(span);
  const int64_t size_bytes = has_exact_ranges_ ? span.size_bytes : memory.size_bytes() - span.offset_bytes;
  return {memory.buffer(), static_cast<VkDeviceSize>(span.offset_bytes),
          std::clamp<VkDeviceSize>(size_bytes, 1, limits.maxStorageBufferRange)};
}

Call Pipeline::bind(const std::vector<Span>& tensors, const Span& spare) {
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  static_cast<uint32_t>(signature_.bindings.size() + 1)};
  const VkDescriptorPoolCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size};
  const auto pool = std::make_shared<Handle<VkDescriptorPool>>(
      context_.create(vk_.vkCreateDescriptorPool, info, vk_.vkDestroyDescriptorPool, "bind buffers"));
  VkDescriptorSetLayout set_layout = set_layout_.get();
  const VkDescriptorSetAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = pool->get(),
                                               .descriptorSetCount = 1,
                                               .pSetLayouts = &set_layout};
  VkDescriptorSet set{};
  check(vk_.vkAllocateDescriptorSets(context_.device(), &allocation, &set), "bind buffers");
  for (const auto& [number, argument] : signature_.bindings) {
    const VkDescriptorBufferInfo range =
        range_of(argument, argument.kind == Argument::Kind::Tensor ? span_of(argument, tensors) : spare);
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = number,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &range};
    vk_.vkUpdateDescriptorSets(context_.device(), 1, &write, 0, nullptr);
  }
  return [this, pool, set] {
    VkPipeline pipeline = specialised();
    VkCommandBuffer commands = context_.next_command();
    vk_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vk_.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0, nullptr);
    if (const std::string& bytes = signature_.push_constants; !bytes.empty())
      vk_.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, bytes.size(), bytes.data());
    vk_.vkCmdDispatch(commands, groups_[0], groups_[1], groups_[2]);
    ++context_.dispatches;
  };
}

Resources Pipeline::resources() {
  const VkPipelineExecutableInfoKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = specialised()};
  Resources found{.name = launch_.entry,
                  .block_threads = element_count({block_.begin(), block_.end()}),
                  .blocks = element_count({groups_.begin(), groups_.end()})};
  if (!context_.features.has_statistics()) return found;
  const VkPipelineExecutableStatisticKHR blank{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
  for (const auto& statistic : listed(blank, vk_.vkGetPipelineExecutableStatisticsKHR, context_.device(), &executable))
    add_statistic(found, statistic);
  return found;
}

}  // namespace kgauge::vulkan
