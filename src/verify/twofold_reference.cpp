#include <algorithm>

#include "verify/portable/spread.h"
#include "verify/reference.h"

namespace kgauge {
namespace {

// A sound kernel may be this many times as far from the truth as the reference is at working precision. Flash attention
// reaches 1.7, and a scale that is 2% off reaches 5 in bf16.
constexpr double kTimesWorkingError = 3;
// A truth that is not fp64 has an error of its own, of about this many roundings.
constexpr double kRoundingsInNarrowTruth = 2;

// A shorter row says little of its size, and a longer one would keep one thread busy.
int64_t row_length(const Shape& shape) {
  constexpr int64_t kShortest = 16, kLongest = 65536, kOtherwise = 1024;
  return !shape.empty() && shape.back() >= kShortest && shape.back() <= kLongest ? shape.back() : kOtherwise;
}

double unit_of(DType type) { return kg::is_float(type) ? rounding_unit(kg::float_format(type)) : 0; }

Expected expect_twofold(const ReferenceJob& request, const Tensor& tensor, const Span& truth, const Span& working,
                        DType computed_in, double longest_sum) {
  const VerificationContext& context = request.context;
  const int64_t elements = element_count(tensor.shape);
  const int64_t rows = ceil_div(elements, row_length(tensor.shape));
  const Block row_sizes = context.allocate(rows * static_cast<int64_t>(sizeof(double)));
  const Block spread = context.allocate(sizeof(kg::Spread));
  Expected expected{context.allocate(elements * static_cast<int64_t>(sizeof(kg::Bounded))),
                    !kg::is_float(tensor.dtype)};
  kg::SpreadJob job{.truth = truth.pointer<double>(),
                    .working = working.pointer(),
                    .row_sizes = row_sizes.pointer<double>(),
                    .spread = spread.pointer<kg::Spread>(),
                    .expected = expected.values.pointer<kg::Bounded>(),
                    .dtype = tensor.dtype,
                    .elements = elements,
                    .row = row_length(tensor.shape),
                    .floor_unit = unit_of_unknown_arithmetic(request, static_cast<double>(elements), longest_sum)};
  if (kg::is_float(tensor.dtype)) {
    context.device().set(spread, 0);
    context.run("measure_rows", &job, rows);
    job.size = kg::root(context.read<kg::Spread>(spread)[0].squares / static_cast<double>(elements));
    context.run("measure_errors", &job, elements);
    const double least =
        computed_in == DType::F64 ? 0 : kRoundingsInNarrowTruth * std::max(unit_of(computed_in), unit_of(tensor.dtype));
    job.allowed = kTimesWorkingError * std::max(kg::from_bits(context.read<kg::Spread>(spread)[0].share_bits), least);
  }
  context.run("set_expected", &job, elements);
  context.device().finish();
  return expected;
}

}  // namespace

std::vector<Expected> evaluate_twofold(const ReferenceJob& job) {
  const std::vector<Tensor>& tensors = job.problem.tensors;
  std::vector<Block> truths(tensors.size());
  std::vector<Block> workings(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].output) continue;
    truths[i] = job.context.allocate(size_bytes(DType::F64, tensors[i].shape));
    workings[i] = job.context.allocate(tensors[i].bytes());
  }
  job.context.device().finish();
  const ProblemHost::Evaluated found = job.problem.host->evaluate(
      {job.inputs.begin(), job.inputs.end()}, {truths.begin(), truths.end()}, {workings.begin(), workings.end()});
  job.context.device().finish();
  std::vector<Expected> expected(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].output)
      expected[i] = expect_twofold(job, tensors[i], truths[i], workings[i], found.computed_in.at(i), found.longest_sum);
  }
  return expected;
}

}  // namespace kgauge
