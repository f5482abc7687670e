// The verifier's tools, on the reference device that serves a device.
#pragma once

#include "base/tensor_file.h"
#include "device/reference_device.h"
#include "model/case.h"
#include "verify/portable/plant.h"

namespace kgauge {

// What a reference gives for one output: a row-major kg::Bounded for each element.
struct Expected {
  Block values;
  bool exact_integers = false;
  bool packed = false;          // as kg::expected_at has it
  std::optional<double> slope;  // that rounding can give the whole output, where that was measured
  double middle_slope = 0;      // from which `slope` counts, either way
  bool vanishes = false;        // on any inputs

  [[nodiscard]] int64_t element_bytes() const { return packed ? sizeof(uint64_t) : sizeof(kg::Bounded); }
};

const std::string& verifier_routines();

kg::Layout layout_of(const Shape& shape, const std::vector<int>& order);

// Spans are on the reference device unless a name says otherwise.
class VerificationContext {
 public:
  explicit VerificationContext(Device& device);

  [[nodiscard]] ReferenceDevice& device() const { return reference_device_; }
  [[nodiscard]] Block allocate(int64_t size_bytes) const { return {reference_device_, size_bytes}; }

  void to_device(const Span& from, const Span& on_device) const;
  // The same bytes where routines can read them. It is valid until the next call.
  Span view(const Span& on_device);

  template <typename T>
  [[nodiscard]] std::vector<T> read(const Span& span) const {
    std::vector<T> values(span.size_bytes / sizeof(T));
    reference_device_.read(span, values.data());
    return values;
  }
  [[nodiscard]] HostTensor read_tensor(const Tensor& tensor, const Span& span) const;

  // One of portable/routines.h.
  void run(const char* routine, const void* job, int64_t items) const { routines_(routine, job, items, false); }
  // The tensor in the kernel's layout.
  [[nodiscard]] Block arranged(const Tensor& tensor, const Block& row_major) const;
  // `job.tally` is set here.
  [[nodiscard]] kg::Tally compare(kg::CompareJob job, int64_t copies) const;
  // `job.shown` is set here.
  [[nodiscard]] kg::Shown plant(kg::PlantJob job) const;
  // Of its finite values' magnitudes.
  [[nodiscard]] double largest(const Tensor& tensor, const Span& span) const;
  // The first byte at which any of the copies differs from the original.
  [[nodiscard]] std::optional<int64_t> first_difference(const Span& original, const Span& first_copy, int64_t copies,
                                                        int64_t stride_bytes) const;
  [[nodiscard]] uint64_t checksum(const Span& span) const;

 private:
  template <typename Total, typename Job>
  Total run_with_total(const char* routine, Job& job, Total* Job::*total, int64_t items) const;

  Device& device_;
  ReferenceDevice& reference_device_;
  Routines routines_;
  Block total_;
  Block viewed_;
};

}  // namespace kgauge
