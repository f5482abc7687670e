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

// The words of a row of KG_DTYPES.
struct Spellings {
  std::string_view name, cpp, cuda, opencl, metal, npy, safetensors, aliases;
};
const Spellings& spellings_of(DType type);
std::optional<DType> dtype_spelt(std::string_view Spellings::*in, std::string_view word);
// What a pointer to a tensor of this dtype points at, in a kernel's language.
std::string kernel_type(std::string_view Spellings::*language, DType type);

// Accepts common spellings in any letter case: "f16", "float16", "FP16", "half".
std::optional<DType> parse_dtype(std::string_view name);
std::string dtype_name(DType type);
Strings dtype_names();

// A complex dtype's real and imaginary parts.
inline DType part_type(DType complex) { return complex == DType::C64 ? DType::F32 : DType::F64; }

// A plain type is a block of one value, or of two if they have four bits.
int64_t block_values(DType type);
int64_t block_bytes(DType type);
// Whether a kernel's parameter can be one number of it.
inline bool is_scalar_type(DType type) { return block_values(type) == 1 && !kg::is_complex(type); }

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
