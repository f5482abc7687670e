#include "device/vulkan/timer.h"

namespace kgauge::vulkan {
namespace {

constexpr uint32_t kMostPendingSamples = 512;

class TimestampTimer : public Timer {
 public:
  explicit TimestampTimer(Context& context) : context_(context), vk_(context.vk) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2 * kMostPendingSamples};
    pool_ = context.create(vk_.vkCreateQueryPool, info, vk_.vkDestroyQueryPool, "make a query pool");
  }

  [[nodiscard]] TimerInfo info() const override {
    // A pair of timestamps costs a few microseconds, as a pair of CUDA's events does.
    return {.name = "vulkan-timestamps",
            .resolution_us = context_.properties.limits.timestampPeriod / 1000.0,
            .least_sample_us = 200,
            .counts_launches = true,
            .sample_overhead_us = 5};
  }

  void sample(const std::function<void()>& work) override {
    if (pending_.size() == kMostPendingSamples) read_pending();
    const auto first = static_cast<uint32_t>(2 * pending_.size());
    VkCommandBuffer commands = context_.before_work();
    vk_.vkCmdResetQueryPool(commands, pool_.get(), first, 2);
    // At the bottom of the pipe, each is written once all earlier commands have ended.
    vk_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), first);
    const int before = context_.dispatches;
    {
      const Handle<bool> sampling(context_.in_sample = true, [this](bool) { context_.in_sample = false; });
      work();
    }
    vk_.vkCmdWriteTimestamp(context_.after_work(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), first + 1);
    pending_.push_back(context_.dispatches - before);
  }

  std::vector<Sample> collect() override {
    read_pending();
    return std::exchange(samples_, {});
  }

 private:
  void read_pending() {
    const std::vector<int> counts = std::exchange(pending_, {});
    context_.finish();
    std::vector<uint64_t> ticks(2 * counts.size());
    if (ticks.empty()) return;
    check(vk_.vkGetQueryPoolResults(context_.device(), pool_.get(), 0, ticks.size(), ticks.size() * sizeof(uint64_t),
                                    ticks.data(), sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "read timestamps");
    for (size_t i = 0; i < counts.size(); ++i) {
      const double time_us = elapsed_us(ticks[2 * i], ticks[2 * i + 1], context_.timestamp_bits,
                                        context_.properties.limits.timestampPeriod);
      samples_.push_back({.span_us = time_us, .busy_us = time_us, .kernels = counts[i]});
    }
  }

  Context& context_;
  const Instance& vk_;
  Handle<VkQueryPool> pool_;
  std::vector<int> pending_;  // each sample's dispatches
  std::vector<Sample> samples_;
};

}  // namespace

double elapsed_us(uint64_t start, uint64_t end, uint32_t bits, double period_ns) {
  return static_cast<double>((end - start) & (~uint64_t{0} >> (64 - bits))) * period_ns / 1000;
}

std::unique_ptr<Timer> make_timer(Context& context) { return std::make_unique<TimestampTimer>(context); }

}  // namespace kgauge::vulkan
