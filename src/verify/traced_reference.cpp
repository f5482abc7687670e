#include "formula/emit.h"
#include "verify/reference.h"

namespace kgauge {

std::vector<Expected> evaluate_traced(const ReferenceJob& job) {
  const std::vector<Tensor>& tensors = job.problem.tensors;
  std::vector<Expected> expected(tensors.size());
  ProblemHost::Evaluation request{.inputs = {job.inputs.begin(), job.inputs.end()},
                                  .expected = std::vector<Span>(tensors.size()),
                                  .precision = job.precision,
                                  .added = job.added};
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].output) continue;
    expected[i].packed = kg::is_float(tensors[i].dtype) && tensors[i].dtype != DType::F64;
    request.expected[i] = expected[i].values =
        job.context.allocate(element_count(tensors[i].shape) * expected[i].element_bytes());
  }
  job.context.device().finish();
  const std::vector<ProblemHost::Evaluated> found = job.problem.host->evaluate(request);
  job.context.device().finish();
  if (found.empty()) throw OutsideDomain({}, "the reference is not sound on these values");
  for (size_t i = 0; i < tensors.size(); ++i) {
    expected[i].exact_integers = found.at(i).exact_integers;
    expected[i].slope = found[i].slope;
    expected[i].middle_slope = found[i].middle_slope;
    expected[i].vanishes = found[i].vanishes;
  }
  return expected;
}

}  // namespace kgauge
