#include "verify/checked_launch.h"

#include <array>

namespace kgauge {
namespace {

// In every float type, bytes of 0xFF are NaN, 0x7B a huge number and 0xFB a huge negative one: max() and min() swallow
// a NaN, and not both of the others. An integer output may rightly equal one poison, and not all three.
// A written tensor's bands differ from the read ones', or copying one band to another would leave no trace; 0xA5 is a
// small negative number, which an addition or a ReLU changes.
// Arithmetic hands a NaN on bit for bit, so what may be read by mistake never has the outputs' poison: the result
// would pass for an element that was never written.
struct Poison {
  uint8_t outputs, around_read, around_written;
};
constexpr std::array<Poison, CheckedLaunch::kPoisons> kPoisonTable{
    {{0xFF, 0x7B, 0xA5}, {0x7B, 0xFB, 0xFF}, {0xFB, 0xFF, 0x7B}}};

}  // namespace

CheckedLaunch::CheckedLaunch(Device& device, Kernel& kernel, VerificationContext& context, Copies staged)
    : tensors_(kernel.tensors()),
      device_(device),
      kernel_(kernel),
      context_(context),
      staged_(std::move(staged)),
      call_(kernel.bind(staged_.slot(0))),
      timer_info_(device.timer()->info()) {}

void CheckedLaunch::set_inputs(const std::vector<Block>& row_major) {
  arranged_.assign(row_major.size(), {});
  for (size_t i = 0; i < row_major.size(); ++i) {
    if (row_major[i].buffer != nullptr) arranged_[i] = context_.arranged(tensors_[i], row_major[i]);
  }
}

uint8_t CheckedLaunch::output_poison() const { return kPoisonTable.at(poison_).outputs; }

void CheckedLaunch::stage(int poison, Outputs outputs) {
  poison_ = poison;
  std::vector<uint8_t> bands;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    bands.push_back(tensors_[i].is_written() ? kPoisonTable.at(poison).around_written
                                             : kPoisonTable.at(poison).around_read);
    if (arranged_.at(i).buffer != nullptr) {
      context_.to_device(arranged_[i], staged_.at(i));
    } else if (outputs != Outputs::Kept) {
      const uint8_t byte = tensors_[i].output ? output_poison() : kPoisonTable.at(poison).around_read;
      device_.set(staged_.at(i), outputs == Outputs::Zeroed ? 0 : byte);
    }
  }
  staged_.poison_guards(bands);
  kernel_.set_constants(staged_.slot(0));
  if (kernel_.callable() != nullptr) {
    const uint8_t byte = outputs == Outputs::Zeroed ? 0 : output_poison();
    kernel_.callable()->before_check(outputs == Outputs::Kept ? std::nullopt : std::optional(byte));
  }
  device_.finish();
}

Sample CheckedLaunch::launch(bool list_launches) {
  const std::unique_ptr<Timer> timer = device_.timer();
  if (list_launches) timer->list_launches();
  if (QuietFaults* faults = device_.quiet_faults()) faults->poison_shared_memory(kPoisonTable.at(poison_).around_read);
  timer->sample(call_);
  Sample sample = timer->collect().at(0);
  const bool may_use_side_stream = sample.side_stream || sample.uncounted || !timer_info_.counts_launches;
  if (may_use_side_stream && kernel_.callable() != nullptr) kernel_.callable()->after_side_stream();
  kernel_.gather();
  return sample;
}

bool CheckedLaunch::launch_behind_producer(const std::vector<size_t>& late) {
  QuietFaults* faults = device_.quiet_faults();
  if (faults == nullptr || !faults->has_dependent_launch()) return false;
  stage(0);
  std::vector<std::pair<Span, Span>> copies;
  for (const size_t i : late) {
    // Not poison: an index that is read early must still be in range.
    device_.set(staged_.at(i), 0);
    copies.emplace_back(arranged_[i], staged_.at(i));
  }
  faults->run_behind_producer(copies, call_);
  kernel_.gather();
  return true;
}

std::optional<Failure> CheckedLaunch::find_stray_write(const Copies& copies, int64_t first, int64_t count) {
  if (const std::optional<Copies::Damage> damage = copies.find_damage()) {
    const Tensor& tensor = tensors_[damage->tensor];
    const auto elements = [&](int64_t bytes) {
      return ceil_div(bytes, block_bytes(tensor.dtype)) * block_values(tensor.dtype);
    };
    const int64_t nearest = elements(damage->nearest_bytes);
    const int64_t farthest = elements(damage->farthest_bytes);
    return Failure{Cause::OutOfBounds,
                   fmt::format("it wrote out of bounds, {}{} {} of {}; check the test of its indices against the shape",
                               nearest < farthest ? fmt::format("{} to ", nearest) : "", count_of(farthest, "element"),
                               damage->after ? "past the end" : "before the start", tensor.name)};
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = tensors_[i];
    if (tensor.is_written()) continue;
    const std::optional<int64_t> byte = context_.first_difference(
        arranged_[i], context_.view(copies.at(i, first, count)), count, copies.stride_bytes(i));
    if (!byte) continue;
    return Failure{
        Cause::InputChanged,
        fmt::format(
            "it changed its input {0}, first at element {1} in memory; if that is meant, list {0} under [outputs] too",
            tensor.name, *byte / block_bytes(tensor.dtype) * block_values(tensor.dtype))};
  }
  return std::nullopt;
}

uint64_t CheckedLaunch::checksum() {
  uint64_t sum = 0;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].output) sum = kg::random_bits(sum, context_.checksum(context_.view(staged_.at(i))));
  }
  return sum;
}

}  // namespace kgauge
