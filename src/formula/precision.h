// The arithmetic that a kernel is held to.
#pragma once

#include <optional>
#include <string>

#include "base/archive.h"
#include "base/dtype.h"
#include "formula/portable/bounded.h"

namespace kgauge {

// Each is "tf32" or the name of a float dtype.
struct Precision {
  std::string arithmetic = "f32";
  std::string accumulate = "f32";

  bool operator==(const Precision&) const = default;
};
KGAUGE_FIELDS(Precision, arithmetic, accumulate)

// The usual spelling, or nothing if it names no float format.
std::optional<std::string> parse_precision(std::string_view name);

// The largest relative error of one rounding, and the most that an underflow may lose.
double rounding_unit(kg::FloatFormat format);
double underflow_loss(kg::FloatFormat format);

// `correlated` is for data whose values may repeat, such as constant fills.
kg::Rounding rounding_for(const Precision& precision, bool correlated);
// The rounding that an input of this type meets on being loaded: zero unless the arithmetic is narrower.
double load_unit(const Precision& precision, DType type);

}  // namespace kgauge
