// One output as a kernel left it, beside what it should be.
#pragma once

#include "model/result.h"
#include "verify/context.h"

namespace kgauge {

struct Explanation {
  Strings lines;
  WrongMap map;
  bool has_pattern = false;  // in the places or in the values of the wrong elements
};

struct OutputCheck {
  const VerificationContext& context;
  const Tensor& tensor;
  Span got;  // on the reference device, in the kernel's layout
  Expected expected;
  std::optional<Tolerance> tolerance;
  OutputRounding rounding = OutputRounding::Default;
  bool flushes_f16 = false;
  bool lenient = false;
  double slack = 0;
  uint8_t poison = 0;
  int64_t copies = 1, stride_bytes = 0;
  bool sketches = false;
  Span again{};  // if set, the output of a launch with `other_poison`, which tells what was never written
  uint8_t other_poison = 0;

  [[nodiscard]] kg::Accuracy accuracy() const;
  [[nodiscard]] kg::CompareJob job() const;
  [[nodiscard]] kg::Tally tally() const { return context.compare(job(), copies); }
  // The same check of the one copy that holds the tally's worst element.
  [[nodiscard]] OutputCheck worst_copy(const kg::Tally& tally) const;
  // Adds a sketch. With the first come the errors and the bound.
  void add_facts(const kg::Tally& tally, TensorFacts& facts) const;

  // For one copy: some of the wrong elements, or else of all, evenly spread, and the signed errors there as shares of
  // their bounds.
  [[nodiscard]] std::vector<int64_t> some_wrong() const;
  [[nodiscard]] std::vector<double> errors_at(const std::vector<int64_t>& elements) const;

  // For one copy with wrong elements: how many, the worst, and any pattern among them.
  [[nodiscard]] Explanation explain() const;
};

// Saves NAME.npy, NAME.expected.npy and NAME.bound.npy, all row-major. Without `expected`, only the first.
void dump_output(const OutputCheck& check, const Path& folder);
// Block formats are saved decoded, and as NAME.blocks.npy.
void dump_tensor(const HostTensor& tensor, const std::string& name, const Path& folder);

}  // namespace kgauge
