#include "case/case.h"

#include <algorithm>

#include "formula/cost.h"

namespace kgauge {

size_t fill_sets(const Case& c) {
  size_t sets = 1;
  for (const Tensor& tensor : c.tensors) sets = std::max(sets, tensor.fills.size());
  return sets;
}

std::string describe_fills(const Case& c, size_t set) {
  Strings distinct;
  Strings named;
  for (const Tensor& tensor : c.tensors) {
    if (!tensor.input) continue;
    add_unique(distinct, tensor.fill(set).text);
    named.push_back(tensor.name + ": " + tensor.fill(set).text);
  }
  return distinct.size() == 1 ? distinct[0] : join(named, ", ");
}

void set_default_standard(Case& c) {
  bool has_f64 = false;
  bool has_narrower = false;
  c.bytes = 0;
  for (const Tensor& tensor : c.tensors) {
    c.bytes += static_cast<double>(tensor.bytes()) * (static_cast<int>(tensor.input) + static_cast<int>(tensor.output));
    if (kg::is_integer(tensor.dtype) || !(tensor.input || tensor.output)) continue;
    (tensor.dtype == DType::F64 ? has_f64 : has_narrower) = true;
  }
  c.precision = has_f64 && !has_narrower ? Precision{"f64", "f64"} : Precision{};
}

void set_formula(Case& c, std::string formula, Scope scope, const Location& where, bool counted) {
  c.reference = {
      .kind = Reference::Kind::Formula, .formula = std::move(formula), .scope = std::move(scope), .where = where};
  const Cost cost = cost_of(formula_of(c));
  c.flops = cost.flops;
  c.bytes = cost.bytes;
  if (cost.depends_on_data && counted)
    c.notes.emplace_back("FLOPs count every term of a sum whose condition reads data; set `flops` under [reference]");
  if (cost.estimated && counted)
    c.notes.emplace_back("FLOPs are estimated, as a condition is too hard to count; set `flops` under [reference]");
}

Formula formula_of(const Case& c) {
  std::vector<FormulaTensor> tensors;
  for (size_t i = 0; i < c.tensors.size(); ++i) {
    const Tensor& tensor = c.tensors[i];
    if (tensor.input)
      tensors.push_back({tensor.name, FormulaTensor::Role::Input, tensor.dtype, tensor.shape, static_cast<int>(i)});
    if (tensor.output)
      tensors.push_back({tensor.name, FormulaTensor::Role::Output, tensor.dtype, tensor.shape, static_cast<int>(i)});
  }
  return resolve_formula(c.reference.formula, c.reference.where, std::move(tensors), c.reference.scope);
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
    fail(largest.where, "{}, which is too large for the memory of {} (at most {} in one buffer); use a smaller shape",
         subject, device.id, human_bytes(static_cast<double>(device.largest_buffer_bytes)));
  }
  double total = extra_bytes;
  for (const Tensor& tensor : tensors) total += bytes_of(tensor);
  if (total <= static_cast<double>(device.memory_bytes)) return;
  fail(largest.where,
       "{}, and with the other tensors{} the case needs {}, which is too large for the {} of memory on {}; use a "
       "smaller shape",
       subject, extra_bytes > 0 ? " and the fp64 reference" : "", human_bytes(total),
       human_bytes(static_cast<double>(device.memory_bytes)), device.id);
}

}  // namespace kgauge
