#include "formula/traits.h"

#include <algorithm>
#include <cmath>

#include "base/operation_table.h"
#include "formula/operations.h"
#include "formula/precision.h"

namespace kgauge {
namespace {

class TraitFinder {
 public:
  explicit TraitFinder(const Formula& formula) {
    for (const FormulaTensor& tensor : formula.tensors) {
      const bool input = tensor.role == FormulaTensor::Role::Input;
      depends_.push_back(input);
      degrees_.push_back(
          (input && kg::is_float(tensor.dtype)) || (tensor.is_recurrent() && tensor.number == Number::Real) ? 1 : 0);
      traits.has_recurrence |= tensor.is_recurrent();
    }
    for (const Statement& statement : formula.statements) {
      degrees_[statement.target] = visit(statement.value, {});
      depends_[statement.target] = depends(statement.value);
    }
    // A recurrence may meet its inputs in a later statement.
    for (size_t pass = 0; traits.has_recurrence && pass < formula.statements.size(); ++pass) {
      for (const Statement& statement : formula.statements) depends_[statement.target] = depends(statement.value);
    }
    for (const Statement& statement : formula.statements) {
      if (!depends_[statement.target]) traits.constant.insert(statement.target);
    }
    std::erase_if(traits.summed, [&](int id) { return formula.tensors[id].role != FormulaTensor::Role::Input; });
  }

  FormulaTraits traits;

 private:
  [[nodiscard]] bool depends(const Node& node) const {
    const std::vector<const Node*> loads = loads_in(node);
    return std::any_of(loads.begin(), loads.end(), [&](const Node* load) { return depends_[load->id]; });
  }

  // Returns the node's degree. `summed` holds the indices of the sums that it stands in.
  double visit(const Node& node, std::vector<int> summed) {
    if (node.kind == Node::Kind::Load) {
      for (const int id : free_indices(node)) {
        if (contains(summed, id)) traits.summed.insert(node.id);
      }
      return degrees_[node.id];
    }
    if (node.name == "sum") append(summed, node.over);
    std::vector<double> degrees{0};
    for (const Node& arg : node.args) degrees.push_back(visit(arg, summed));
    const double highest = *std::max_element(degrees.begin(), degrees.end());
    const std::string& name = node.name;
    traits.has_step |= is_step_function(name) || (name == "%" && node.number != Number::Integer);
    traits.has_ties |= breaks_ties(node);
    if (name == "rounded")
      traits.coarsest_rounding = std::max(traits.coarsest_rounding, rounding_unit(kg::float_format(node.dtype)));
    if (highest == 0) return 0;
    const bool linear = contains(Strings{"+", "-", "*", "neg", "power", "sum", "rounded", "fft", "ifft"}, name) ||
                        (name == "/" && degrees[2] == 0) || (name == "where" && degrees[1] == 0);
    traits.polynomial &= linear;
    traits.has_exp |= is_of_kind(name, MathOperation::Kind::Exponential);
    traits.has_max |= !node.over.empty() && (name.ends_with("max") || name.ends_with("topk"));
    traits.has_min |= !node.over.empty() && name.ends_with("min");
    for (const Node& arg : node.args) {
      if ((name == "+" || name == "max") && arg.kind == Node::Kind::Constant && arg.real > 0)
        traits.least_added = std::min(traits.least_added, arg.real);
    }
    // The rest are bounded, or normalise: they depend on the inputs, and hardly grow with them.
    const double degree = name == "*"       ? degrees[1] + degrees[2]
                          : name == "power" ? highest * static_cast<double>(node.integer)
                          : linear || contains(Strings{"abs", "max", "min", "where", "sort", "topk", "cast"}, name)
                              ? highest
                              : kOfAFunction;
    traits.degree = std::max(traits.degree, std::min(degree, kHighestDegree));
    return std::min(degree, kHighestDegree);
  }

  static constexpr double kOfAFunction = 0x1p-10, kHighestDegree = 6;
  std::vector<bool> depends_;
  std::vector<double> degrees_;
};

}  // namespace

bool breaks_ties(const Node& node) { return node.name.starts_with("arg") && node.name != "argsort_stable"; }

FormulaTraits traits_of(const Formula& formula) { return TraitFinder(formula).traits; }

}  // namespace kgauge
