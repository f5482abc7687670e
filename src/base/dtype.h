// Names and sizes of element types, and the shapes of tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/portable/elements.h"
#include "base/text.h"

namespace kgauge {

using DType = kg::DType;
using Shape = std::vector<int64_t>;

// Routines take shapes in fixed arrays. Six dimensions are the most that real kernels use.
constexpr size_t kMaxRank = 8;

// Accepts common spellings in any letter case: "f16", "float16", "FP16", "half".
std::optional<DType> parse_dtype(std::string_view name);
std::string dtype_name(DType type);
Strings dtype_names();

// A plain type is a block of one value.
int64_t block_values(DType type);
int64_t block_bytes(DType type);

// As a double, so that absurd shapes can be refused before anything overflows.
double approximate_elements(const Shape& shape);
int64_t element_count(const Shape& shape);
int64_t size_bytes(DType type, const Shape& shape);

// Element strides when the dimensions lie in memory in `order`, slowest first. An empty order is row-major.
Shape strides_of(const Shape& shape, const std::vector<int>& order = {});
Shape unflatten(const Shape& shape, int64_t flat);
std::string format_shape(const Shape& shape);

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace kgauge
