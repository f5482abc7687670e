#include "base/dtype.h"

#include <fmt/ranges.h>

#include <array>

namespace kgauge {
namespace {

#define KG_SPELLINGS(id, kind, values, bytes, exponent, mantissa, specials, ...) Spellings{__VA_ARGS__},
constexpr std::array kDTypes{KG_DTYPES(KG_SPELLINGS)};
#undef KG_SPELLINGS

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

const Spellings& spellings_of(DType type) { return kDTypes.at(static_cast<size_t>(type)); }

std::optional<DType> dtype_spelt(std::string_view Spellings::*in, std::string_view word) {
  for (size_t i = 0; i < kDTypes.size() && !word.empty(); ++i) {
    if (kDTypes[i].*in == word) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::string dtype_name(DType type) { return std::string(spellings_of(type).name); }

std::string kernel_type(std::string_view Spellings::*language, DType type) {
  if (const std::string_view own = spellings_of(type).*language; !own.empty()) return std::string(own);
  return language == &Spellings::cpp || language == &Spellings::cuda ? "unsigned char" : "uchar";
}

Strings dtype_names() {
  Strings names;
  for (const Spellings& each : kDTypes) names.emplace_back(each.name);
  return names;
}

int64_t block_values(DType type) { return kg::values_in_block(type); }
int64_t block_bytes(DType type) { return kg::bytes_in_block(type); }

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
