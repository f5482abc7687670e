#include "verify/output.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "verify/inputs.h"
#include "verify/pattern.h"

namespace kgauge {
namespace {

// Enough to tell a common factor. Each costs two reads from the device.
constexpr int64_t kSampledElements = 128;

int64_t worst_item(const kg::Tally& tally) { return static_cast<int64_t>(~tally.worst & kg::kItemMask); }

kg::Judgement judge_element(const OutputCheck& check, int64_t index) {
  const int64_t size = block_bytes(check.tensor.dtype);
  const int64_t values = block_values(check.tensor.dtype);
  const int64_t place = kg::place_of(check.job().layout, index);
  const std::vector<char> bytes = check.context.read<char>(check.got.part(place / values * size, size));
  const int64_t each = check.expected.element_bytes();
  const std::vector<uint64_t> words = check.context.read<uint64_t>(check.expected.values.part(index * each, each));
  return kg::judge(check.accuracy(), bytes.data(), place % values, kg::expected_at(check.accuracy(), words.data(), 0));
}

std::pair<kg::Tally, Marks> mark_elements(const OutputCheck& check) {
  const Block marked = check.context.allocate(element_count(check.tensor.shape));
  kg::CompareJob marking = check.job();
  marking.marks = marked.pointer<kg::Mark>();
  const kg::Tally found = check.context.compare(marking, 1);
  return {found, Marks(check.context, check.tensor.shape, marked)};
}

bool passes_transposed(const OutputCheck& check) {
  std::vector<int> order = check.tensor.layout;
  const size_t rank = check.tensor.shape.size() - (check.tensor.complex ? 1 : 0);
  if (rank < 2 || block_values(check.tensor.dtype) > 1) return false;
  if (order.empty()) {
    order.resize(check.tensor.shape.size());
    std::iota(order.begin(), order.end(), 0);
  }
  std::swap(order[rank - 1], order[rank - 2]);
  kg::CompareJob job = check.job();
  job.layout = layout_of(check.tensor.shape, order);
  return check.context.compare(job, 1).wrong == 0;
}

HostTensor doubles_tensor(const Shape& shape, const std::vector<double>& values) {
  return {DType::F64, shape, std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double))};
}

}  // namespace

kg::Accuracy OutputCheck::accuracy() const {
  const Tolerance given = tolerance.value_or(Tolerance{});
  return {tensor.dtype,
          expected.exact_integers,
          tolerance.has_value(),
          lenient,
          given.rtol,
          given.atol,
          static_cast<kg::Accuracy::Way>(rounding),
          slack,
          expected.packed,
          flushes_f16};
}

kg::CompareJob OutputCheck::job() const {
  return {.got = got.pointer<kg::u8>(),
          .expected = expected.values.pointer<kg::Bounded>(),
          .elements = element_count(tensor.shape),
          .stride_bytes = stride_bytes,
          .poison = poison,
          .accuracy = accuracy(),
          .layout = layout_of(tensor.shape, tensor.layout),
          .sketches = sketches,
          .again = again.buffer != nullptr ? again.pointer<kg::u8>() : nullptr,
          .other_poison = other_poison};
}

OutputCheck OutputCheck::worst_copy(const kg::Tally& tally) const {
  OutputCheck one = *this;
  one.got = got.part(worst_item(tally) / element_count(tensor.shape) * stride_bytes, tensor.bytes());
  one.copies = 1;
  return one;
}

void OutputCheck::add_facts(const kg::Tally& tally, TensorFacts& facts) const {
  facts.sketches.push_back(
      {std::to_array(tally.signed_sums), std::sqrt(tally.squared_reach), static_cast<int64_t>(tally.not_finite)});
  if (facts.sketches.size() > 1) return;
  // The largest error of a few elements may by luck be far below what the kernel usually makes.
  constexpr double kSmallOutput = 64, kUsualShareOfBound = 0.02;
  const double elements = approximate_elements(tensor.shape);
  double floor = kg::is_float(tensor.dtype)
                     ? kg::unit_in_last_place(kg::float_format(tensor.dtype), tally.sizes / elements) / 2
                     : 0;
  if (elements < kSmallOutput && !tolerance) floor = std::max(floor, kUsualShareOfBound * tally.bounds / elements);
  facts.max_abs = kg::from_bits(tally.max_abs_bits);
  facts.error_floor = floor;
  facts.mean_bound = tally.bounds / elements;
}

std::vector<int64_t> OutputCheck::some_wrong() const { return mark_elements(*this).second.sample(kSampledElements); }

std::vector<double> OutputCheck::errors_at(const std::vector<int64_t>& elements) const {
  std::vector<double> errors;
  for (const int64_t index : elements) {
    const kg::Judgement judgement = judge_element(*this, index);
    errors.push_back(judgement.bound > 0 && kg::is_finite(judgement.bound)
                         ? (judgement.got - judgement.expected) / judgement.bound
                         : 0);
  }
  return errors;
}

Explanation OutputCheck::explain() const {
  const int64_t elements = element_count(tensor.shape);
  const auto [found, marks] = mark_elements(*this);
  const auto wrong = static_cast<int64_t>(found.wrong);

  std::vector<kg::Judgement> sample;
  for (const int64_t index : marks.sample(kSampledElements)) sample.push_back(judge_element(*this, index));
  const std::string pattern = marks.describe();
  const kg::Judgement worst = judge_element(*this, worst_item(found));
  const int digits = tensor.dtype == DType::F64 || kg::is_integer(tensor.dtype) ? 17 : 9;
  Strings lines{fmt::format("{} of {} of {} {} wrong{}", wrong, count_of(elements, "element"), tensor.name,
                            wrong == 1 ? "is" : "are", pattern.empty() ? "" : ": " + pattern),
                fmt::format("the worst is {}{} = {:.{}g}{}, expected {:.{}g} with a bound of {:.3g}", tensor.name,
                            format_shape(unflatten(tensor.shape, worst_item(found))), worst.got, digits,
                            marks.at(worst_item(found)) == kg::kUnwritten ? " (the poison)" : "", worst.expected,
                            digits, worst.bound)};
  if (passes_transposed(*this)) {
    lines.push_back(fmt::format(
        "the output is right if read transposed: swap the indices, or declare a `layout` for {}", tensor.name));
  } else if (const std::string values = describe_values(sample); !values.empty()) {
    lines.push_back(values);
  }
  return {lines, marks.map(tensor.name), !pattern.empty() || lines.size() > 2};
}

void dump_output(const OutputCheck& check, const Path& folder) {
  const Tensor& tensor = check.tensor;
  const HostTensor arranged = check.context.read_tensor(tensor, check.got);
  const kg::Layout layout = layout_of(tensor.shape, tensor.layout);
  const int64_t size = block_bytes(tensor.dtype);
  const int64_t values = block_values(tensor.dtype);
  HostTensor got = arranged;
  for (int64_t i = 0, count = element_count(tensor.shape); i < count; i += values)
    std::memcpy(&got.bytes[i / values * size], &arranged.bytes[kg::place_of(layout, i) / values * size], size);
  dump_tensor(got, tensor.name, folder);
  if (check.expected.values.buffer == nullptr) return;
  std::vector<double> expected;
  std::vector<double> bounds;
  const kg::Accuracy accuracy = check.accuracy();
  const std::vector<uint64_t> words = check.context.read<uint64_t>(check.expected.values);
  for (int64_t i = 0, count = element_count(tensor.shape); i < count; ++i) {
    const kg::Judgement judgement = kg::expectation(accuracy, kg::expected_at(accuracy, words.data(), i));
    expected.push_back(judgement.expected);
    bounds.push_back(judgement.bound);
  }
  write_npy(folder / (tensor.name + ".expected.npy"), doubles_tensor(tensor.shape, expected));
  write_npy(folder / (tensor.name + ".bound.npy"), doubles_tensor(tensor.shape, bounds));
}

void dump_tensor(const HostTensor& tensor, const std::string& name, const Path& folder) {
  if (!kg::is_block(tensor.dtype)) return write_npy(folder / (name + ".npy"), tensor);
  HostTensor decoded{DType::F32, tensor.shape, std::string(size_bytes(DType::F32, tensor.shape), '\0')};
  for (int64_t i = 0, count = element_count(tensor.shape); i < count; ++i)
    kg::store(DType::F32, decoded.bytes.data(), i, element_at(tensor, i));
  write_npy(folder / (name + ".npy"), decoded);
  Shape rows = tensor.shape;
  rows.back() = size_bytes(tensor.dtype, {rows.back()});
  write_npy(folder / (name + ".blocks.npy"), {DType::U8, rows, tensor.bytes});
}

}  // namespace kgauge
