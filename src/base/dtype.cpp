#include "base/dtype.h"

#include <fmt/ranges.h>

#include <array>

namespace kgauge {
namespace {

struct DTypeFacts {
  std::string_view name;
  int values, bytes;         // in one block
  std::string_view aliases;  // lower case, separated by spaces
};

// In the order of DType.
constexpr std::array<DTypeFacts, 26> kDTypes{{
    {"f64", 1, 8, "float64 fp64 double"},
    {"f32", 1, 4, "float32 fp32 float single"},
    {"f16", 1, 2, "float16 fp16 half"},
    {"bf16", 1, 2, "bfloat16 bfloat"},
    {"f8e4m3", 1, 1, "e4m3 fp8e4m3 fp8_e4m3 f8_e4m3 f8e4m3fn float8_e4m3 float8_e4m3fn"},
    {"f8e5m2", 1, 1, "e5m2 fp8e5m2 fp8_e5m2 f8_e5m2 float8_e5m2"},
    {"i8", 1, 1, "int8 int8_t s8"},
    {"u8", 1, 1, "uint8 uint8_t uchar"},
    {"i16", 1, 2, "int16 int16_t s16 short"},
    {"i32", 1, 4, "int32 int32_t s32 int"},
    {"u32", 1, 4, "uint32 uint32_t uint"},
    {"i64", 1, 8, "int64 int64_t s64 long"},
    {"bool", 1, 1, "boolean"},
    {"q4_0", 32, 18, ""},
    {"q4_1", 32, 20, ""},
    {"q5_0", 32, 22, ""},
    {"q5_1", 32, 24, ""},
    {"q8_0", 32, 34, ""},
    {"iq4_nl", 32, 18, ""},
    {"mxfp4", 32, 17, ""},
    {"q2_K", 256, 84, ""},
    {"q3_K", 256, 110, ""},
    {"q4_K", 256, 144, ""},
    {"q5_K", 256, 176, ""},
    {"q6_K", 256, 210, ""},
    {"iq2_xxs", 256, 66, ""},
}};
static_assert(kDTypes.size() == static_cast<size_t>(DType::IQ2_XXS) + 1);

const DTypeFacts& facts_of(DType type) { return kDTypes.at(static_cast<size_t>(type)); }

}  // namespace

std::optional<DType> parse_dtype(std::string_view name) {
  std::string typed = lower_case(trim(name));
  if (typed.starts_with("torch.")) typed.erase(0, typed.find('.') + 1);
  if (typed.empty()) return std::nullopt;
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (typed == lower_case(kDTypes[i].name) || contains(split(kDTypes[i].aliases, ' '), typed)) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

std::string dtype_name(DType type) { return std::string(facts_of(type).name); }

Strings dtype_names() {
  Strings names;
  for (const DTypeFacts& facts : kDTypes) names.emplace_back(facts.name);
  return names;
}

int64_t block_values(DType type) { return facts_of(type).values; }
int64_t block_bytes(DType type) { return facts_of(type).bytes; }

double approximate_elements(const Shape& shape) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(extent);
  return count;
}

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

int64_t size_bytes(DType type, const Shape& shape) {
  return element_count(shape) / block_values(type) * block_bytes(type);
}

Shape strides_of(const Shape& shape, const std::vector<int>& order) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t position = shape.size(); position-- > 0;) {
    const size_t dim = order.empty() ? position : static_cast<size_t>(order[position]);
    strides[dim] = stride;
    stride *= shape[dim];
  }
  return strides;
}

Shape unflatten(const Shape& shape, int64_t flat) {
  Shape index(shape.size());
  for (size_t dim = shape.size(); dim-- > 0; flat /= shape[dim]) index[dim] = flat % shape[dim];
  return index;
}

std::string format_shape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace kgauge
