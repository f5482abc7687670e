// The arithmetic that a kernel is held to.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/archive.h"
#include "base/dtype.h"
#include "base/error.h"
#include "formula/portable/bounded.h"

namespace kgauge {

// How a real value becomes an output of 8 bits, or an integer. By default an fp8 is the nearest, and an integer is cut
// towards zero, as C does.
enum class OutputRounding { Default, Nearest, Truncate, Stochastic };
constexpr auto names_of(OutputRounding /*any*/) { return std::array{"default", "nearest", "truncate", "stochastic"}; }

// A format is "tf32" or the name of a float dtype.
struct Precision {
  std::string arithmetic = "f32";  // or "i8": what is summed is first rounded to 8 bits under a scale
  std::string accumulate = "f32";  // or "f22": the short sums of Hopper's fp8 tensor cores
  OutputRounding rounding = OutputRounding::Default;
  std::string scalars;       // the format of the narrowest scalar argument, if the arithmetic is wider
  bool as_written = false;   // each operation of a traced reference may round to its own type
  bool fast_math = false;    // sin and cos are as coarse as Metal and OpenCL may make them
  bool flushes_f16 = false;  // its subnormals may be read and written as zeros

  bool operator==(const Precision&) const = default;
};
KGAUGE_FIELDS(Precision, arithmetic, accumulate, rounding, scalars, as_written, fast_math, flushes_f16)

// The usual spelling, or nothing if it names no float format.
std::optional<std::string> parse_precision(std::string_view name);
// Sets what a kernel's key `precision`, `accumulate`, `rounding` or `math` declares. The first also sets the second's
// default.
void declare(Precision& precision, std::string_view key, const std::string& value, const Location& where);
inline constexpr std::array kPrecisionKeys{"precision", "accumulate", "rounding", "math"};
// "bf16, accumulating in f32"
std::string describe(const Precision& precision);
// Whether `a` allows an error of some kind that `b` does not.
bool allows_more(const Precision& a, const Precision& b);

// The largest relative error of one rounding, and the most that an underflow may lose.
double rounding_unit(kg::FloatFormat format);
double underflow_loss(kg::FloatFormat format);

// `correlated` is for data whose values may repeat, such as constant fills.
kg::Rounding rounding_for(const Precision& precision, bool correlated);
// Beyond this the arithmetic or the accumulator overflows. Nobody computes in fp8: it only holds operands.
double largest_value(const Precision& precision);
// The relative error of a typical operand.
double operand_unit(const Precision& precision);
// The rounding that an input of this type meets on being loaded: zero unless the arithmetic is narrower.
double load_unit(const Precision& precision, DType type);

}  // namespace kgauge
