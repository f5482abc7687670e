#include "verify/data_cost.h"

#include "formula/cost.h"
#include "verify/inputs.h"

namespace kgauge {

void count_on_inputs(const Problem& problem, const VerificationContext& context, const std::vector<Block>& inputs,
                     Result& result) {
  if (result.at_most == UpperLimits{} || problem.reference.kind != Reference::Kind::Formula) return;
  const Formula formula = formula_of(problem);
  const std::optional<Cost> cost = cost_on(formula, [&](int id) {
    const int place = formula.tensors[id].source;
    const HostTensor tensor = context.read_tensor(problem.tensors[place], inputs[place]);
    std::vector<double> values(element_count(problem.tensors[place].shape));
    for (size_t i = 0; i < values.size(); ++i) values[i] = element_at(tensor, static_cast<int64_t>(i));
    return values;
  });
  if (!cost) return;
  if (result.at_most.flops) result.flops = cost->flops;
  if (result.at_most.bytes) result.bytes = cost->bytes;
  std::erase(result.notes, upper_limit_note(std::exchange(result.at_most, {})));
}

}  // namespace kgauge
