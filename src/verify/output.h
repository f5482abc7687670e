// One output as a kernel left it, beside what it should be.
#pragma once

#include "case/result.h"
#include "verify/bench.h"

namespace kgauge {

struct OutputCheck {
  const Bench& bench;
  const Tensor& tensor;
  Span got;  // on the workbench, in the kernel's layout
  Expected expected;
  std::optional<Tolerance> tolerance;
  bool finite_only = false;
  uint8_t poison = 0;
  int64_t copies = 1, stride_bytes = 0;

  [[nodiscard]] kg::Standard standard() const;
  [[nodiscard]] kg::CompareJob job() const;
  [[nodiscard]] kg::Tally tally() const { return bench.compare(job(), copies); }
  // The same check of the one copy that holds the tally's worst element.
  [[nodiscard]] OutputCheck worst_copy(const kg::Tally& tally) const;
  [[nodiscard]] OutputFacts facts(const kg::Tally& tally) const;

  // For one copy: some of the wrong elements, evenly spread, and the signed errors there as shares of their bounds.
  [[nodiscard]] std::vector<int64_t> some_wrong() const;
  [[nodiscard]] std::vector<double> errors_at(const std::vector<int64_t>& elements) const;

  // For one copy with wrong elements: how many, the worst, and any pattern among them.
  [[nodiscard]] std::pair<Strings, WrongMap> explain() const;
};

// Saves NAME.npy, NAME.expected.npy and NAME.bound.npy, all row-major. Without `expected`, only the first.
void dump_output(const OutputCheck& check, const Path& folder);
// Block formats are saved decoded, and as NAME.blocks.npy.
void dump_input(const HostTensor& tensor, const std::string& name, const Path& folder);

}  // namespace kgauge
