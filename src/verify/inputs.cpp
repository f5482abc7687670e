#include "verify/inputs.h"

#include <algorithm>

#include "base/cache.h"
#include "verify/reference.h"

namespace kgauge {
namespace {

constexpr double kNudge = 0.05;
static_assert(static_cast<int>(Fill::Kind::Offsets) == kg::FillJob::Offsets);

void convert(const Expected& values, const Tensor& tensor, double scale, const VerificationContext& context,
             const Block& into) {
  const kg::ConvertJob job{values.values.pointer<kg::Bounded>(), into.pointer(), tensor.dtype, values.exact_integers,
                           scale};
  context.run("convert", &job, element_count(tensor.shape) / block_values(tensor.dtype));
  context.device().finish();
}

void load_from_file(const Tensor& tensor, const Fill& fill, double scale, const VerificationContext& context,
                    const Block& into) {
  const HostTensor file = read_fill_file(fill, tensor);
  const bool as_is = holds_packed_bytes(file, tensor) || (file.dtype == tensor.dtype && scale == 1);
  if (as_is ? static_cast<int64_t>(file.bytes.size()) != tensor.bytes() : file.shape != tensor.shape) {
    fail(fill.where, "'{}' changed while kgauge was running; run again", display_path(fill.path));
  }
  if (as_is) return context.device().write(into, file.bytes.data());
  std::string converted(tensor.bytes(), '\0');
  for (int64_t i = 0, count = element_count(tensor.shape); i < count; ++i) {
    const double value = element_at(file, i);
    kg::store(tensor.dtype, converted.data(), i, value * scale);
    // A double has too few bits for these.
    if (kg::is_integer(tensor.dtype) && kg::is_integer(file.dtype))
      kg::store_integer(tensor.dtype, converted.data(), i, kg::load_integer(file.dtype, file.bytes.data(), i));
    if (!kg::is_integer(tensor.dtype) || kg::load(tensor.dtype, converted.data(), i) == value) continue;
    fail(fill.where, "'{}' holds {} at {}, which {} cannot; give '{}' the file's type, {}", display_path(fill.path),
         value, format_shape(unflatten(tensor.shape, i)), dtype_name(tensor.dtype), tensor.name,
         dtype_name(file.dtype));
  }
  context.device().write(into, converted.data());
}

void load_given(ProblemHost& host, const Tensor& tensor, size_t index, const Trial& trial,
                const VerificationContext& context, const Block& into) {
  context.device().finish();
  host.load_input(index, into);
  context.device().finish();
  // An output that came with the right answer in it would still hold that, if it were scaled as the inputs are.
  constexpr double kWrittenShare = 0.75;
  double scale = trial.scale != 1 && tensor.is_written() ? kWrittenShare * trial.scale : trial.scale;
  if (trial.departures.contains(index)) scale = trial.departures.at(index).scale;
  if (scale == 1 || !kg::is_float(tensor.dtype)) return;
  const kg::ScaleJob job{into.pointer(), tensor.dtype, scale};
  context.run("scale", &job, element_count(tensor.shape));
}

std::string place_among_alike(const std::vector<Tensor>& tensors, size_t index) {
  const Tensor& own = tensors[index];
  const auto before = std::count_if(&tensors[0], &own, [&](const Tensor& other) {
    return other.input && other.dtype == own.dtype && other.shape == own.shape;
  });
  return fmt::format("{}{} {}", dtype_name(own.dtype), format_shape(own.shape), before);
}

}  // namespace

HostTensor read_fill_file(const Fill& fill, const Tensor& tensor) {
  return blame(fill.where, [&] { return read_tensor(tensor_source(fill, tensor)); });
}

double element_at(const HostTensor& tensor, int64_t index) {
  return kg::load_any(tensor.dtype, tensor.bytes.data(), index);
}

std::vector<Block> make_inputs(const std::vector<Tensor>& tensors, ProblemHost* host,
                               const VerificationContext& context, const Trial& trial) {
  std::vector<Block> inputs(tensors.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (tensor.fills.empty()) continue;
    const Fill& fill = tensor.fill(trial.fill_set);
    const double scale = tensor.input && kg::is_float(tensor.dtype) ? trial.scale : 1;
    inputs[i] = context.allocate(tensor.bytes());
    if (fill.kind == Fill::Kind::File) {
      load_from_file(tensor, fill, scale, context, inputs[i]);
      continue;
    }
    if (fill.kind == Fill::Kind::Saved) continue;
    if (fill.kind == Fill::Kind::Expression) {
      convert(evaluate_formula(formula_of(fill, tensor), {{}, context, {}}).at(0), tensor, scale, context, inputs[i]);
      continue;
    }
    if (fill.kind == Fill::Kind::Given) {
      load_given(*host, tensor, i, trial, context, inputs[i]);
      continue;
    }
    kg::FillJob job{
        .data = inputs[i].pointer(),
        .dtype = tensor.dtype,
        .kind = static_cast<kg::FillJob::Kind>(fill.kind),
        .a = fill.kind == Fill::Kind::Offsets ? fill.a : fill.a * scale,
        .b = fill.b,
        .seed = hash64(trial.by_order && tensor.input ? place_among_alike(tensors, i) : tensor.name, trial.seed),
        .nudge = trial.nudged && kg::is_float(tensor.dtype) ? kNudge : 0,
        .rank = static_cast<int>(tensor.shape.size())};
    std::copy(tensor.shape.begin(), tensor.shape.end(), job.shape);
    if (const auto found = trial.departures.find(i); found != trial.departures.end()) {
      job.b *= found->second.scale;
      job.sign = found->second.sign;
      job.comb = found->second.comb;
    }
    context.run("fill", &job, element_count(tensor.shape) / block_values(tensor.dtype));
  }
  return inputs;
}

void fill_saved_inputs(const Problem& problem, const VerificationContext& context, const std::vector<Block>& inputs) {
  if (std::none_of(problem.tensors.begin(), problem.tensors.end(), std::mem_fn(&Tensor::is_saved))) return;
  Formula formula = formula_of(problem);
  for (FormulaTensor& tensor : formula.tensors) {
    if (tensor.role != FormulaTensor::Role::Input)
      tensor.role = tensor.saved ? FormulaTensor::Role::Output : FormulaTensor::Role::Intermediate;
  }
  formula.prune();
  const std::vector<Expected> values = evaluate_formula(formula, {problem, context, inputs});
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (problem.tensors[i].is_saved()) convert(values[i], problem.tensors[i], 1, context, inputs[i]);
  }
}

bool redraw(const Tensor& tensor, uint64_t seed, const VerificationContext& context, const Span& on_device) {
  if (!tensor.fill(0).is_drawn() || block_values(tensor.dtype) > 1) return false;
  Tensor longer = tensor;
  longer.shape = {on_device.size_bytes / block_bytes(tensor.dtype)};
  context.to_device(make_inputs({longer}, nullptr, context, {.seed = hash64("copies", seed)}).at(0), on_device);
  return true;
}

bool can_nudge(const Problem& problem, size_t fill_set) {
  return std::any_of(problem.tensors.begin(), problem.tensors.end(), [&](const Tensor& t) {
    return t.input && kg::is_float(t.dtype) && t.fill(fill_set).is_drawn() &&
           t.fill(fill_set).kind != Fill::Kind::Integers;
  });
}

bool has_random_input(const Problem& problem, size_t fill_set) {
  return std::any_of(problem.tensors.begin(), problem.tensors.end(),
                     [&](const Tensor& t) { return t.input && t.fill(fill_set).is_random(); });
}

bool has_given_floats(const Problem& problem) {
  return std::any_of(problem.tensors.begin(), problem.tensors.end(), [](const Tensor& t) {
    return t.input && kg::is_float(t.dtype) && t.fill(0).kind == Fill::Kind::Given;
  });
}

bool is_correlated(const Problem& problem, const Trial& trial) {
  // The largest inputs are the ones that long sums run over. Integers, too, take few values.
  int64_t largest = 0;
  for (const Tensor& tensor : problem.tensors)
    largest = std::max(largest, tensor.input ? element_count(tensor.shape) : 0);
  const auto varies_freely = [&](const Tensor& tensor) {
    if (!tensor.input || element_count(tensor.shape) < largest) return false;
    const Fill& fill = tensor.fill(trial.fill_set);
    if (fill.kind == Fill::Kind::Given) return fill.b > 0;
    return fill.is_random() && (fill.kind != Fill::Kind::Integers || fill.b - fill.a > 8);
  };
  const auto leans = [](const auto& entry) {
    return entry.second.sign != 0 || (entry.second.comb.dims != 0 && entry.second.comb.peak == 0);
  };
  return std::any_of(trial.departures.begin(), trial.departures.end(), leans) ||
         std::none_of(problem.tensors.begin(), problem.tensors.end(), varies_freely);
}

}  // namespace kgauge
