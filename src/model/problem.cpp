#include "model/problem.h"

#include <algorithm>

#include "formula/cost.h"
#include "formula/limits.h"

namespace kgauge {
namespace {

// The reference would stop at the tensor's end, and the kernel would be blamed for reading past it.
void check_offsets(const Problem& problem, const Formula& formula, const Node& node) {
  for (const Node& arg : node.args) check_offsets(problem, formula, arg);
  const std::optional<Segments> segments = as_segments(node);
  const int source = segments ? formula.tensors[segments->first.id].source : -1;
  if (source < 0) return;
  const FormulaIndex& terms = formula.indices[segments->over];
  for (const Fill& fill : problem.tensors[source].fills) {
    if (fill.kind != Fill::Kind::Offsets || fill.b <= static_cast<double>(terms.extent)) continue;
    fail(fill.where, "'{}' reaches {}, and the formula's index '{}' runs over only {}; give it offsets({})",
         problem.tensors[source].name, fill.b, terms.name, terms.extent, terms.extent);
  }
}

}  // namespace

size_t fill_sets(const Problem& problem) {
  size_t sets = 1;
  for (const Tensor& tensor : problem.tensors) sets = std::max(sets, tensor.fills.size());
  return sets;
}

std::string describe_fills(const Problem& problem, size_t set) {
  Strings distinct;
  Strings named;
  for (const Tensor& tensor : problem.tensors) {
    if (!tensor.input) continue;
    add_unique(distinct, tensor.fill(set).text);
    named.push_back(tensor.name + ": " + tensor.fill(set).text);
  }
  return distinct.size() == 1 ? distinct[0] : join(named, ", ");
}

double bytes_moved(const std::vector<Tensor>& tensors) {
  double bytes = 0;
  for (const Tensor& tensor : tensors)
    bytes += static_cast<double>(tensor.bytes()) * (static_cast<int>(tensor.input) + static_cast<int>(tensor.output));
  return bytes;
}

bool may_skip_data(const std::vector<Tensor>& tensors) {
  int64_t most = 0;
  for (const Tensor& tensor : tensors) most = std::max(most, tensor.input ? element_count(tensor.shape) : 0);
  return std::any_of(tensors.begin(), tensors.end(), [&](const Tensor& tensor) {
    return tensor.input && kg::is_integer(tensor.dtype) && block_bytes(tensor.dtype) >= 4 &&
           element_count(tensor.shape) < most;
  });
}

Precision default_precision(const std::vector<Tensor>& tensors) {
  bool has_f64 = false;
  bool has_narrower = false;
  for (const Tensor& tensor : tensors) {
    if (!kg::is_integer(tensor.dtype) && (tensor.input || tensor.output))
      (tensor.dtype == DType::F64 ? has_f64 : has_narrower) = true;
  }
  return has_f64 && !has_narrower ? Precision{"f64", "f64"} : Precision{};
}

void set_formula(Problem& problem, std::string formula, Scope scope, const Location& where, bool counted) {
  problem.reference = {
      .kind = Reference::Kind::Formula, .formula = std::move(formula), .scope = std::move(scope), .where = where};
  const Formula resolved = formula_of(problem);
  for (const Statement& statement : resolved.statements) check_offsets(problem, resolved, statement.value);
  const Cost cost = cost_of(resolved);
  problem.flops = cost.flops;
  problem.bytes = cost.bytes;
  problem.at_most = {cost.flops_follow_data, cost.bytes_follow_data};
  if (cost.estimated && counted)
    problem.notes.emplace_back(
        "FLOPs are estimated, as a condition is too hard to count; set `flops` under [reference]");
}

Formula formula_of(const Problem& problem) {
  std::vector<FormulaTensor> tensors;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    FormulaTensor own{.name = tensor.name,
                      .dtype = tensor.dtype,
                      .shape = tensor.shape,
                      .source = static_cast<int>(i),
                      .complex = tensor.complex,
                      .saved = tensor.is_saved()};
    if (own.saved) own.role = FormulaTensor::Role::Intermediate;
    if (tensor.input) tensors.push_back(own);
    own.role = FormulaTensor::Role::Output;
    own.restored = tensor.is_restored();
    if (tensor.output) tensors.push_back(own);
  }
  return resolve_formula(problem.reference.formula, problem.reference.where, tensors, problem.reference.scope);
}

Formula formula_of(const Fill& fill, const Tensor& tensor) {
  return resolve_formula(fill.formula, fill.where,
                         {{.name = "fill",
                           .role = FormulaTensor::Role::Output,
                           .dtype = tensor.dtype,
                           .shape = tensor.shape,
                           .source = 0,
                           .complex = tensor.complex}},
                         fill.scope);
}

bool has_waves(const Problem& problem) {
  const std::function<bool(const Node&)> has_wave = [&](const Node& node) {
    return node.name == "sin" || node.name == "cos" || node.name.ends_with("fft") ||
           std::any_of(node.args.begin(), node.args.end(), has_wave);
  };
  if (problem.reference.kind != Reference::Kind::Formula) return false;
  const std::vector<Statement> statements = formula_of(problem).statements;
  return std::any_of(statements.begin(), statements.end(), [&](const Statement& each) { return has_wave(each.value); });
}

void check_fits(const std::vector<Tensor>& tensors, const DeviceInfo& device, double extra_bytes) {
  const auto bytes_of = [](const Tensor& tensor) {
    return approximate_elements(tensor.shape) * static_cast<double>(block_bytes(tensor.dtype)) /
           static_cast<double>(block_values(tensor.dtype));
  };
  if (tensors.empty()) return;
  const Tensor& largest = *std::max_element(
      tensors.begin(), tensors.end(), [&](const Tensor& a, const Tensor& b) { return bytes_of(a) < bytes_of(b); });
  const std::string subject = fmt::format("'{}' as {}{} takes {}", largest.name, dtype_name(largest.dtype),
                                          format_shape(largest.shape), human_bytes(bytes_of(largest)));
  if (bytes_of(largest) > static_cast<double>(device.largest_buffer_bytes)) {
    fail_as(Cause::DoesNotFit, largest.where,
            "{}, which is too large for the memory of {} (at most {} in one buffer); use a smaller shape", subject,
            device.id, human_bytes(static_cast<double>(device.largest_buffer_bytes)));
  }
  double total = extra_bytes;
  for (const Tensor& tensor : tensors) total += bytes_of(tensor);
  if (total <= static_cast<double>(device.memory_bytes)) return;
  fail_as(Cause::DoesNotFit, largest.where,
          "{}, and with the other tensors{} the case needs {}, which is too large for the {} of memory on {}; use a "
          "smaller shape",
          subject, extra_bytes > 0 ? " and the fp64 reference" : "", human_bytes(total),
          human_bytes(static_cast<double>(device.memory_bytes)), device.id);
}

}  // namespace kgauge
