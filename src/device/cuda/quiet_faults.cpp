#include "device/cuda/quiet_faults.h"

#include "device/reference_device.h"

namespace kgauge {
namespace {

class CudaQuietFaults : public QuietFaults {
 public:
  CudaQuietFaults(Device& device, CudaContext& context)
      : device_(device),
        context_(context),
        poison_(context.support().function("poison_shared")),
        shared_bytes_(device_attribute(context.device(), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) {
    check_cuda(cuda().cuFuncSetAttribute(poison_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes_),
               "ask for all of the shared memory");
  }

  void poison_shared_memory(uint8_t byte) override {
    const unsigned word = 0x01010101U * byte;
    const int words = shared_bytes_ / static_cast<int>(sizeof(word));
    // A unit has room for one such block. The second wave is for any unit that the first has missed.
    context_.launch(poison_, 2 * device_.info().units, kThreads, {&word, &words}, shared_bytes_);
  }

  [[nodiscard]] bool has_dependent_launch() const override { return device_.info().capability >= kFirstWithDependents; }

  void run_behind_producer(const std::vector<std::pair<Span, Span>>& from_to, const Call& call) override {
    std::vector<uint64_t> words;
    for (const auto& [from, to] : from_to)
      append(words, {from.address(), to.address(), static_cast<uint64_t>(to.size_bytes)});
    const Block table(device_, std::ssize(words) * int64_t{sizeof(uint64_t)});
    device_.write(table, words.data());
    const void* copies = table.pointer();
    const auto count = static_cast<int>(from_to.size());
    // The hold makes sure that both are enqueued before the producer starts, however slow the host is.
    context_.hold_stream(context_.stream(), kHoldS);
    context_.launch(context_.support().function("produce_late"), device_.info().units, kThreads,
                    {&copies, &count, &kDelayNs});
    call();
    context_.release_stream();
    CudaContext::synchronize();
  }

 private:
  static constexpr int kThreads = 128, kFirstWithDependents = 90;
  // Time enough to enqueue a few hundred library calls.
  static constexpr double kHoldS = 0.005;
  // Time for the first blocks of a dependent kernel to load their inputs.
  static constexpr unsigned long long kDelayNs = 200'000;

  Device& device_;
  CudaContext& context_;
  CUfunction poison_;
  int shared_bytes_;
};

}  // namespace

std::unique_ptr<QuietFaults> make_quiet_faults(Device& device, CudaContext& context) {
  return std::make_unique<CudaQuietFaults>(device, context);
}

}  // namespace kgauge
