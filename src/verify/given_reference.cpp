#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/process_state.h"
#include "device/backend.h"
#include "verify/inputs.h"
#include "verify/reference.h"

namespace kgauge {
namespace {

using Values = std::vector<double>;
using Function = std::function<void(const std::vector<Span>&)>;

// With fewer elements than this, an output's own size says little of the terms that cancelled in it.
constexpr size_t kFewElements = 64;
constexpr size_t kNeighbours = 32;

Values values_of(const HostTensor& tensor) {
  Values values(element_count(tensor.shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = element_at(tensor, static_cast<int64_t>(i));
  return values;
}

// Calls the user's function on a copy of `tensors`, and returns that copy.
std::vector<Values> call_function(const Function& function, std::vector<Values> tensors) {
  ReferenceDevice& host = host_device();
  std::vector<Block> blocks;
  for (const Values& values : tensors) {
    const auto size = static_cast<int64_t>(values.size() * sizeof(double));
    blocks.push_back(size > 0 ? Block(host, size) : Block());
    if (size > 0) host.write(blocks.back(), values.data());
  }
  function({blocks.begin(), blocks.end()});
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].empty()) host.read(blocks[i], tensors[i].data());
  }
  return tensors;
}

double root_mean_square(const Values& values) {
  double squares = 0;
  for (const double v : values) squares += kg::is_finite(v) ? v * v : 0;
  return std::sqrt(squares / static_cast<double>(std::max<size_t>(values.size(), 1)));
}

// For each run of kNeighbours elements, the median of its magnitudes, leaving zeros aside.
Values local_sizes(const Values& values) {
  Values sizes;
  for (size_t first = 0; first < values.size(); first += kNeighbours) {
    Values run;
    for (size_t i = first; i < std::min(first + kNeighbours, values.size()); ++i) {
      if (kg::is_finite(values[i]) && values[i] != 0) run.push_back(std::abs(values[i]));
    }
    std::nth_element(run.begin(), run.begin() + std::ssize(run) / 2, run.end());
    sizes.push_back(run.empty() ? 0 : run[run.size() / 2]);
  }
  return sizes;
}

// Whether the size of a typical element says too little of the terms in each.
bool is_uneven(const Values& values) {
  constexpr double kFarBelow = 0.25, kNegligibleShare = 0.01;
  const Values sizes = local_sizes(values);
  const double least = kFarBelow * root_mean_square(values);
  const auto small = std::count_if(sizes.begin(), sizes.end(), [&](double size) { return size < least; });
  return values.size() < kFewElements || static_cast<double>(small) > kNegligibleShare * std::ssize(sizes);
}

// How far each output element moves, at most, for a relative change of 1 in the inputs: the size of the terms in it.
std::vector<Values> responses(const Problem& problem, const Function& function, const std::vector<Values>& before,
                              const std::vector<Values>& after) {
  constexpr double kNudge = 0x1p-30;
  constexpr uint64_t kTries = 3;
  std::vector<Values> largest(before.size());
  for (uint64_t attempt = 0; attempt < kTries; ++attempt) {
    std::vector<Values> nudged = before;
    for (size_t t = 0; t < nudged.size(); ++t) {
      for (size_t i = 0; i < nudged[t].size() && !kg::is_integer(problem.tensors[t].dtype); ++i)
        nudged[t][i] *= 1 + kNudge * (4 * kg::unit_interval(kg::random_bits(attempt * nudged.size() + t, i)) - 2);
    }
    nudged = call_function(function, std::move(nudged));
    for (size_t t = 0; t < after.size(); ++t) {
      if (problem.tensors[t].output) largest[t].resize(after[t].size());
      for (size_t i = 0; i < largest[t].size(); ++i) {
        // A jump is a tie or a threshold, and says nothing of rounding.
        const double moved = std::abs(nudged[t][i] - after[t][i]);
        if (moved < 1e-3 * std::abs(after[t][i])) largest[t][i] = std::max(largest[t][i], moved / kNudge);
      }
    }
  }
  return largest;
}

// A sort, a gather or a selection does no arithmetic, and is allowed no error.
bool only_moves_data(const Problem& problem, const std::vector<Values>& inputs, const Values& output) {
  Values known{0};
  for (size_t t = 0; t < inputs.size(); ++t) {
    if (problem.tensors[t].input)
      std::copy_if(inputs[t].begin(), inputs[t].end(), std::back_inserter(known), kg::is_finite);
  }
  // Most outputs fail at once, which saves the sort.
  if (kg::is_finite(output.back()) && !contains(known, output.back())) return false;
  std::sort(known.begin(), known.end());
  return std::all_of(output.begin(), output.end(),
                     [&](double v) { return !kg::is_finite(v) || std::binary_search(known.begin(), known.end(), v); });
}

// The error of an output of this many elements, as a share of its terms' size. Nothing is known of the arithmetic, so
// it is taken to be a sum as long as the inputs allow.
double unit_of_unknown_arithmetic(const ReferenceJob& job, double elements) {
  double terms = 1;
  for (const Tensor& tensor : job.problem.tensors) {
    if (!tensor.input) continue;
    terms = std::max(terms, approximate_elements(tensor.shape) / elements);
    for (const int64_t extent : tensor.shape) terms = std::max(terms, static_cast<double>(extent));
  }
  const kg::Rounding r = rounding_for(job.precision, false);
  return 2 * operand_unit(job.precision) + r.sum_factor * r.sum_unit * std::sqrt(std::min(terms, r.chain));
}

// The terms are taken to be as large as a typical output, unless an element's `response` and its neighbours say less.
std::vector<kg::Bounded> bound_values(const ReferenceJob& job, const Values& values, const Values& response,
                                      double input_size) {
  // A response is a few random draws, and may be this far below the terms. A median is below a root mean square.
  constexpr double kOfResponse = 16, kOfMedian = 4;
  // Functions are often formed as a difference from 1, which leaves an error that does not shrink with their value.
  constexpr double kAbsoluteRoundings = 16;
  double typical = root_mean_square(values);
  if (values.size() < kFewElements && !response.empty())
    typical = std::max(typical, *std::max_element(response.begin(), response.end()));
  const double unit = unit_of_unknown_arithmetic(job, static_cast<double>(values.size()));
  const double own_unit = rounding_for(job.precision, false).unit;
  const double floor =
      kAbsoluteRoundings * own_unit * std::min(job.added ? INFINITY : typical, std::max(1.0, input_size));
  const Values sizes = local_sizes(values);
  std::vector<kg::Bounded> bounded;
  bounded.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    double e = unit * (std::abs(values[i]) + typical);
    if (job.added) {
      e += unit * response[i] + floor;
    } else if (!response.empty() && values.size() >= kFewElements) {
      const double terms = kOfResponse * response[i] + kOfMedian * sizes[i / kNeighbours];
      e = std::min(e, unit * (std::abs(values[i]) + terms) + floor);
    }
    bounded.push_back(kg::settle(values[i], e));
  }
  return bounded;
}

Expected upload_expected(const VerificationContext& context, const std::vector<kg::Bounded>& bounded,
                         bool exact_integers) {
  Expected expected{context.allocate(static_cast<int64_t>(bounded.size() * sizeof(kg::Bounded))), exact_integers};
  context.device().write(expected.values, bounded.data());
  return expected;
}

Expected expect_values(const ReferenceJob& job, size_t tensor, const std::vector<Values>& inputs, const Values& values,
                       const Values& response, DType stored_as) {
  std::vector<kg::Bounded> bounded;
  const bool integer = kg::is_integer(job.problem.tensors[tensor].dtype);
  if (integer || only_moves_data(job.problem, inputs, values)) {
    // It may be arithmetic after all, whose result happens to be among the inputs.
    for (const double v : values) bounded.push_back({v, integer ? 0 : std::numeric_limits<double>::min()});
    return upload_expected(job.context, bounded, false);
  }
  double input_size = 0;
  for (const Values& input : inputs) input_size = std::max(input_size, response.empty() ? 0 : root_mean_square(input));
  bounded = bound_values(job, values, response, input_size);
  for (kg::Bounded& each : bounded)
    each = kg::rounded(each, rounding_unit(kg::float_format(stored_as)) / kg::kSafety, 0, 0, {});
  return upload_expected(job.context, bounded, false);
}

Expected expect_file(const ReferenceJob& job, size_t tensor, const std::vector<Values>& inputs, const Fill& source) {
  const HostTensor file = read_fill_file(source, job.problem.tensors[tensor]);
  if (file.shape != job.problem.tensors[tensor].shape)
    fail(source.where, "'{}' changed while kgauge was running; run again", display_path(source.path));
  if (!kg::is_integer(file.dtype) || !kg::is_integer(job.problem.tensors[tensor].dtype))
    return expect_values(job, tensor, inputs, values_of(file), {}, file.dtype);
  std::vector<kg::Bounded> exact;
  for (int64_t i = 0; i < element_count(file.shape); ++i)
    exact.push_back(kg::stored(kg::load_integer(file.dtype, file.bytes.data(), i)));
  return upload_expected(job.context, exact, true);
}

}  // namespace

std::vector<Expected> evaluate_given(const ReferenceJob& job) {
  const Problem& problem = job.problem;
  std::vector<Values> before(problem.tensors.size());
  for (size_t t = 0; t < before.size(); ++t) {
    const Tensor& tensor = problem.tensors[t];
    if (job.inputs[t].buffer != nullptr) before[t] = values_of(job.context.read_tensor(tensor, job.inputs[t]));
    if (tensor.output) before[t].resize(element_count(tensor.shape));
  }
  std::vector<Values> after;
  std::vector<Values> response(before.size());
  if (problem.reference.kind == Reference::Kind::Function) {
    std::unique_ptr<Module> module;
    if (!problem.host) {
      const Artifact artifact = host_device().compile(problem.reference.function);
      job.on_phase(Phase::LoadReference);
      module = host_device().load(problem.reference.function, artifact);
      job.on_phase(Phase::Reference);
    }
    const Function function = [&](const std::vector<Span>& tensors) {
      const DefaultFloatMode mode;
      (module ? module->bind(0, tensors) : problem.host->bind_reference(tensors))();
    };
    after = call_function(function, before);
    bool uneven = job.added;
    for (size_t t = 0; t < after.size(); ++t) uneven |= problem.tensors[t].output && is_uneven(after[t]);
    if (uneven) response = responses(problem, function, before, after);
  }
  std::vector<Expected> expected(before.size());
  for (size_t t = 0, output = 0; t < before.size(); ++t) {
    if (!problem.tensors[t].output) continue;
    expected[t] = after.empty() ? expect_file(job, t, before, problem.reference.files.at(output++))
                                : expect_values(job, t, before, after[t], response[t], DType::F64);
  }
  return expected;
}

}  // namespace kgauge
