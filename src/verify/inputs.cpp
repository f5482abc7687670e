#include "verify/inputs.h"

#include <algorithm>

#include "base/cache.h"

namespace kgauge {
namespace {

constexpr double kNudge = 0.05;

void load_from_file(const Tensor& tensor, const Fill& fill, double scale, const Bench& bench, const Block& into) {
  const HostTensor file = read_fill_file(fill, tensor);
  const bool as_is = kg::is_block(tensor.dtype) || (file.dtype == tensor.dtype && scale == 1);
  if (as_is ? static_cast<int64_t>(file.bytes.size()) != tensor.bytes() : file.shape != tensor.shape) {
    fail(fill.where, "'{}' changed while kgauge was running; run again", display_path(fill.path));
  }
  if (as_is) return bench.workbench().write(into, file.bytes.data());
  std::string converted(tensor.bytes(), '\0');
  for (int64_t i = 0, count = element_count(tensor.shape); i < count; ++i) {
    const double value = element_at(file, i);
    kg::store(tensor.dtype, converted.data(), i, value * scale);
    if (!kg::is_integer(tensor.dtype) || kg::load(tensor.dtype, converted.data(), i) == value) continue;
    fail(fill.where, "'{}' holds {} at {}, which {} cannot; give '{}' the file's type, {}", display_path(fill.path),
         value, format_shape(unflatten(tensor.shape, i)), dtype_name(tensor.dtype), tensor.name,
         dtype_name(file.dtype));
  }
  bench.workbench().write(into, converted.data());
}

void load_given(const Case& c, size_t index, double scale, const Bench& bench, const Block& into) {
  const Tensor& tensor = c.tensors[index];
  bench.workbench().finish();
  c.callable->load_input(index, into);
  bench.workbench().finish();
  if (scale == 1 || !kg::is_float(tensor.dtype)) return;
  // An output that came with the right answer in it would still hold that, if it were scaled as the inputs are.
  constexpr double kWrittenShare = 0.75;
  const kg::ScaleJob job{into.pointer(), tensor.dtype, tensor.is_written() ? kWrittenShare * scale : scale};
  bench.run("scale", &job, element_count(tensor.shape));
}

}  // namespace

HostTensor read_fill_file(const Fill& fill, const Tensor& tensor) {
  return blame(fill.where, [&] { return read_tensor(tensor_source(fill, tensor)); });
}

double element_at(const HostTensor& tensor, int64_t index) {
  return kg::is_block(tensor.dtype) ? kg::load_block(tensor.dtype, tensor.bytes.data(), index).value
                                    : kg::load(tensor.dtype, tensor.bytes.data(), index);
}

std::vector<Block> make_inputs(const Case& c, const Bench& bench, const Trial& trial) {
  std::vector<Block> inputs(c.tensors.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = c.tensors[i];
    if (tensor.fills.empty()) continue;
    const Fill& fill = tensor.fill(trial.fill_set);
    const double scale = tensor.input && kg::is_float(tensor.dtype) ? trial.scale : 1;
    inputs[i] = bench.allocate(tensor.bytes());
    if (fill.kind == Fill::Kind::File) {
      load_from_file(tensor, fill, scale, bench, inputs[i]);
      continue;
    }
    if (fill.kind == Fill::Kind::Given) {
      load_given(c, i, trial.scale, bench, inputs[i]);
      continue;
    }
    kg::FillJob job{.data = inputs[i].pointer(),
                    .dtype = tensor.dtype,
                    .kind = static_cast<kg::FillJob::Kind>(fill.kind),
                    .a = fill.a * scale,
                    .b = fill.b,
                    .seed = hash64(tensor.name, trial.seed),
                    .nudge = trial.nudged && kg::is_float(tensor.dtype) ? kNudge : 0,
                    .rank = static_cast<int>(tensor.shape.size())};
    std::copy(tensor.shape.begin(), tensor.shape.end(), job.shape);
    if (const auto mask = trial.masks.find(i); mask != trial.masks.end()) {
      job.sparse_dims = mask->second.dims;
      job.rest = mask->second.rest;
    }
    bench.run("fill", &job, element_count(tensor.shape) / block_values(tensor.dtype));
  }
  return inputs;
}

bool can_nudge(const Case& c, size_t fill_set) {
  return std::any_of(c.tensors.begin(), c.tensors.end(), [&](const Tensor& t) {
    return t.input && kg::is_float(t.dtype) && t.fill(fill_set).is_random() &&
           t.fill(fill_set).kind != Fill::Kind::Integers;
  });
}

bool has_random_input(const Case& c, size_t fill_set) {
  return std::any_of(c.tensors.begin(), c.tensors.end(),
                     [&](const Tensor& t) { return t.input && t.fill(fill_set).is_random(); });
}

bool has_given_floats(const Case& c) {
  return std::any_of(c.tensors.begin(), c.tensors.end(), [](const Tensor& t) {
    return t.input && kg::is_float(t.dtype) && t.fill(0).kind == Fill::Kind::Given;
  });
}

bool is_correlated(const Case& c, const Trial& trial) {
  // The largest inputs are the ones that long sums run over. Integers, too, take few values.
  int64_t largest = 0;
  for (const Tensor& tensor : c.tensors) largest = std::max(largest, tensor.input ? element_count(tensor.shape) : 0);
  const auto varies_freely = [&](const Tensor& tensor) {
    if (!tensor.input || element_count(tensor.shape) < largest) return false;
    const Fill& fill = tensor.fill(trial.fill_set);
    if (fill.kind == Fill::Kind::Given) return fill.b > 0;
    return fill.is_random() && (fill.kind != Fill::Kind::Integers || fill.b - fill.a > 8);
  };
  return !trial.masks.empty() || std::none_of(c.tensors.begin(), c.tensors.end(), varies_freely);
}

SparseTrial sparse_trial(const Case& c, uint64_t seed) {
  SparseTrial sparse{
      {.when = "with a sparse fill, which keeps only the first, the last and a few other terms of each long sum",
       .seed = seed}};
  if (c.reference.kind != Reference::Kind::Formula) return sparse;
  const Formula formula = formula_of(c);
  const SparsePlan plan = plan_sparse_fill(formula, [&](int id, double value) {
    const Tensor& tensor = c.tensors.at(formula.tensors[id].source);
    const Fill& fill = tensor.fill(0);
    if (kg::is_block(tensor.dtype) || !fill.is_random()) return false;
    if (fill.kind == Fill::Kind::Normal) return value == 0 || kg::is_float(tensor.dtype);
    return fill.a <= value && value <= fill.b;
  });
  sparse.longest_sum = plan.longest_sum;
  for (const SparseMask& mask : plan.masks) sparse.trial.masks[formula.tensors[mask.tensor].source] = mask;
  return sparse;
}

}  // namespace kgauge
