#include "device/vulkan/context.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace kgauge::vulkan {
namespace {

constexpr int64_t kStagingBytes = int64_t{16} << 20;
// A driver's watchdog limits the time of one submission.
constexpr int kMostRecorded = 256;
constexpr VkPipelineStageFlags kStages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

// Drivers list the faster of two types first.
std::optional<uint32_t> memory_type(const Context& context, uint32_t allowed, VkMemoryPropertyFlags wanted) {
  VkPhysicalDeviceMemoryProperties all{};
  context.vk.vkGetPhysicalDeviceMemoryProperties(context.physical, &all);
  for (uint32_t i = 0; i < all.memoryTypeCount; ++i) {
    if ((allowed >> i & 1) != 0 && (all.memoryTypes[i].propertyFlags & wanted) == wanted) return i;
  }
  return std::nullopt;
}

std::vector<VkQueueFamilyProperties> families_of(const Instance& vk, VkPhysicalDevice device) {
  return listed(VkQueueFamilyProperties{}, vk.vkGetPhysicalDeviceQueueFamilyProperties, device);
}

}  // namespace

std::optional<uint32_t> compute_family(const Instance& vk, VkPhysicalDevice device) {
  const std::vector<VkQueueFamilyProperties> families = families_of(vk, device);
  for (uint32_t i = 0; i < families.size(); ++i) {
    if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0) return i;
  }
  return std::nullopt;
}

Memory::Memory(Context& context, int64_t size_bytes, bool mapped) : size_bytes_(std::max<int64_t>(size_bytes, 4)) {
  const Instance& vk = context.vk;
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = static_cast<VkDeviceSize>(size_bytes_),
                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  buffer_ = context.create(vk.vkCreateBuffer, info, vk.vkDestroyBuffer, "allocate");
  VkMemoryRequirements needs{};
  vk.vkGetBufferMemoryRequirements(context.device(), buffer(), &needs);
  // Every device has both of these.
  const VkMemoryPropertyFlags wanted = mapped
                                           ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                           : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  const auto cached =
      mapped ? memory_type(context, needs.memoryTypeBits, wanted | VK_MEMORY_PROPERTY_HOST_CACHED_BIT) : std::nullopt;
  const VkMemoryAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = needs.size,
      .memoryTypeIndex = cached.value_or(memory_type(context, needs.memoryTypeBits, wanted).value_or(0))};
  memory_ = context.create(vk.vkAllocateMemory, allocation, vk.vkFreeMemory, "allocate");
  check(vk.vkBindBufferMemory(context.device(), buffer(), memory_.get(), 0), "allocate");
  if (mapped) check(vk.vkMapMemory(context.device(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &on_host_), "map memory");
}

Context::Context(VkPhysicalDevice physical_device, bool with_layer)
    : vk(instance(with_layer)), validated(with_layer), physical(physical_device), features(vk, physical) {
  VkPhysicalDeviceProperties2 found{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  vk.vkGetPhysicalDeviceProperties2(physical, &found);
  properties = found.properties;
  const uint32_t family = compute_family(vk, physical).value();
  timestamp_bits = families_of(vk, physical).at(family).timestampValidBits;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = features.chain(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(features.extensions().size()),
                                .ppEnabledExtensionNames = features.extensions().data()};
  VkDevice made = nullptr;
  check(vk.vkCreateDevice(physical, &info, nullptr, &made), "open the device");
  device_ = {made, [this](VkDevice each) { vk.vkDestroyDevice(each, nullptr); }};
  vk.vkGetDeviceQueue(made, family, 0, &queue_);
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
  pool_ = create(vk.vkCreateCommandPool, pool, vk.vkDestroyCommandPool, "make a command pool");
  const VkCommandBufferAllocateInfo commands{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_.get(), .commandBufferCount = 1};
  check(vk.vkAllocateCommandBuffers(made, &commands, &commands_), "make a command buffer");
}

void Context::add_barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = kWrites, .dstAccessMask = accesses};
  vk.vkCmdPipelineBarrier(commands_, kStages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

VkCommandBuffer Context::before_work() {
  if (recorded_ >= kMostRecorded && !in_sample) finish();
  const VkCommandBufferBeginInfo once{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  if (recorded_ == 0) check(vk.vkBeginCommandBuffer(commands_, &once), "record commands");
  ++recorded_;
  if (std::exchange(needs_barrier_, false))
    add_barrier(kStages, kWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT);
  return commands_;
}

VkCommandBuffer Context::next_command() {
  before_work();
  needs_barrier_ = true;
  return commands_;
}

void Context::submit() {
  if (std::exchange(recorded_, 0) == 0) return;
  add_barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
  if (failure_ == VK_SUCCESS) failure_ = vk.vkEndCommandBuffer(commands_);
  if (failure_ == VK_SUCCESS) failure_ = vk.vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
  if (failure_ == VK_SUCCESS) failure_ = vk.vkQueueWaitIdle(queue_);
  vk.vkResetCommandPool(device(), pool_.get(), 0);
}

void Context::finish() {
  submit();
  check(failure_, "run commands");
  if (const Strings errors = take_validation_errors(); !errors.empty())
    throw KernelFault("the validation layer reports: " + errors[0]);
}

Span Context::staging() {
  if (!staging_) staging_.emplace(*this, kStagingBytes, true);
  return {&*staging_, 0, kStagingBytes};
}

void Context::write(const Span& to, const void* from) {
  for (int64_t at = 0; at < to.size_bytes; at += kStagingBytes) {
    const Span piece = staging().part(0, std::min(kStagingBytes, to.size_bytes - at));
    std::memcpy(staging_->on_host(), static_cast<const char*>(from) + at, piece.size_bytes);
    copy(piece, to.part(at, piece.size_bytes));
    finish();
  }
}

void Context::read(const Span& from, void* to) {
  for (int64_t at = 0; at < from.size_bytes; at += kStagingBytes) {
    const Span piece = staging().part(0, std::min(kStagingBytes, from.size_bytes - at));
    copy(from.part(at, piece.size_bytes), piece);
    finish();
    std::memcpy(static_cast<char*>(to) + at, staging_->on_host(), piece.size_bytes);
  }
}

void Context::copy(const Span& from, const Span& to) {
  const VkBufferCopy region{static_cast<VkDeviceSize>(from.offset_bytes), static_cast<VkDeviceSize>(to.offset_bytes),
                            static_cast<VkDeviceSize>(to.size_bytes)};
  if (region.size > 0)
    vk.vkCmdCopyBuffer(next_command(), Memory::of(from).buffer(), Memory::of(to).buffer(), 1, &region);
}

// Vulkan fills whole words only, so the bytes at the ends are copied from the first of those, or from the host.
void Context::set(const Span& to, uint8_t byte) {
  const int64_t before = -to.offset_bytes & 3;
  const int64_t whole = std::max<int64_t>(to.size_bytes - before, 0) & ~int64_t{3};
  if (whole == 0) return write(to, std::vector<uint8_t>(to.size_bytes, byte).data());
  vk.vkCmdFillBuffer(next_command(), Memory::of(to).buffer(), to.offset_bytes + before, whole, byte * 0x01010101U);
  for (const Span& end : {to.part(0, before), to.part(before + whole, to.size_bytes - before - whole)})
    copy(to.part(before, end.size_bytes), end);
}

}  // namespace kgauge::vulkan
