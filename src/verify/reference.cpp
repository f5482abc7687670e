#include "verify/reference.h"

#include "verify/portable/quantised.h"

namespace kgauge {

void allow_for_quantisers(const ReferenceJob& job, const std::vector<Expected>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const Tensor& tensor = job.problem.tensors[i];
    if (!tensor.output || !kg::is_block(tensor.dtype)) continue;
    const kg::QuantiseJob each{expected[i].values.pointer<kg::Bounded>(), tensor.dtype};
    job.context.run("quantise", &each, element_count(tensor.shape) / block_values(tensor.dtype));
  }
}

std::vector<Expected> evaluate_reference(const ReferenceJob& job) {
  const Reference::Kind kind = job.problem.reference.kind;
  if (kind == Reference::Kind::Traced) return evaluate_traced(job);
  std::vector<Expected> expected =
      kind == Reference::Kind::Formula ? evaluate_formula(formula_of(job.problem), job) : evaluate_given(job);
  allow_for_quantisers(job, expected);
  return expected;
}

}  // namespace kgauge
