#include "verify/context.h"

#include "base/embedded.h"
#include "device/backend.h"

namespace kgauge {

static_assert(kg::kMaxRank == kMaxRank);

const std::string& verifier_routines() {
  static const std::string source = embedded_source("verify/portable/routines.h");
  return source;
}

kg::Layout layout_of(const Shape& shape, const std::vector<int>& order) {
  kg::Layout layout{.rank = static_cast<int>(order.size())};
  const Shape strides = strides_of(shape, order);
  std::copy(shape.begin(), shape.end(), layout.shape);
  std::copy(strides.begin(), strides.end(), layout.strides);
  return layout;
}

VerificationContext::VerificationContext(Device& device)
    : device_(device),
      reference_device_(reference_device_for(device)),
      routines_(reference_device_.load_routines(verifier_routines())),
      total_(reference_device_, sizeof(kg::Tally)) {}

// A reference device that is not the device itself is the host, so its memory can be handed to the driver.
void VerificationContext::to_device(const Span& from, const Span& on_device) const {
  if (&device_ == &reference_device_) return device_.copy(from, on_device);
  device_.write(on_device, from.pointer());
}

Span VerificationContext::view(const Span& on_device) {
  if (&device_ == &reference_device_) return on_device;
  if (viewed_.size_bytes < on_device.size_bytes) {
    viewed_ = {};
    viewed_ = allocate(on_device.size_bytes);
  }
  device_.read(on_device, viewed_.pointer());
  return viewed_.part(0, on_device.size_bytes);
}

HostTensor VerificationContext::read_tensor(const Tensor& tensor, const Span& span) const {
  HostTensor host{tensor.dtype, tensor.shape, std::string(span.size_bytes, '\0')};
  reference_device_.read(span, host.bytes.data());
  return host;
}

Block VerificationContext::arranged(const Tensor& tensor, const Block& row_major) const {
  if (tensor.layout.empty()) return row_major;
  Block result = allocate(row_major.size_bytes);
  Shape items = tensor.shape;
  items.back() /= block_values(tensor.dtype);
  const kg::RearrangeJob job{row_major.pointer<kg::u8>(), result.pointer<kg::u8>(),
                             static_cast<int>(block_bytes(tensor.dtype)), layout_of(items, tensor.layout)};
  run("rearrange", &job, element_count(items));
  return result;
}

template <typename Total, typename Job>
Total VerificationContext::run_with_total(const char* routine, Job& job, Total* Job::*total, int64_t items) const {
  const Span place = total_.part(0, sizeof(Total));
  reference_device_.set(place, 0);
  job.*total = place.pointer<Total>();
  run(routine, &job, items);
  return read<Total>(place)[0];
}

kg::Tally VerificationContext::compare(kg::CompareJob job, int64_t copies) const {
  return run_with_total("compare", job, &kg::CompareJob::tally, job.elements * copies);
}

kg::Shown VerificationContext::plant(kg::PlantJob job) const {
  return run_with_total("plant", job, &kg::PlantJob::shown, job.elements);
}

double VerificationContext::largest(const Tensor& tensor, const Span& span) const {
  kg::LargestJob job{span.pointer(), tensor.dtype};
  return kg::from_bits(run_with_total("find_largest", job, &kg::LargestJob::bits, element_count(tensor.shape)));
}

std::optional<int64_t> VerificationContext::first_difference(const Span& original, const Span& first_copy,
                                                             int64_t copies, int64_t stride_bytes) const {
  kg::DifferJob job{first_copy.pointer<kg::u8>(), original.pointer<kg::u8>(), nullptr, original.size_bytes,
                    stride_bytes};
  const kg::Difference found =
      run_with_total("differ", job, &kg::DifferJob::difference, ceil_div(original.size_bytes, 8) * copies);
  if (found.first_inverted == 0) return std::nullopt;
  return static_cast<int64_t>(~found.first_inverted);
}

uint64_t VerificationContext::checksum(const Span& span) const {
  kg::DifferJob job{.copies = span.pointer<kg::u8>(), .size_bytes = span.size_bytes};
  return run_with_total("differ", job, &kg::DifferJob::difference, ceil_div(span.size_bytes, 8)).checksum;
}

}  // namespace kgauge
