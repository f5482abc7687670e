#include "formula/precision.h"

#include <algorithm>

#include "base/text.h"

namespace kgauge {
namespace {

// In units of u * sqrt(n) * (root of squares + |total|), sound f32 sums reach 3, and 6.5 on tensor cores with data of
// one sign, because those truncate. Broken ones start at 80. With kSafety, this puts the bound at 16.
constexpr double kWideSumFactor = 4;
// A narrow accumulator rounds to nearest and reaches 1.5. At 16 its bound would pass almost anything.
constexpr double kNarrowSumFactor = 1;
// Any kernel splits a sum that is longer than this, for speed. In f32 its bound is then 0.05% of a total of one sign.
constexpr double kLongestF32Chain = 1 << 18;
// Half a step of 8 bits, for a largest value that is four times a typical one.
constexpr double kQuantisedUnit = 0x1p-6;
// Metal's specification allows its fast sin and cos this absolute error. With kSafety it also covers OpenCL's 2^-11.
constexpr double kFastWaveError = 0x1p-13;

kg::FloatFormat format_named(const std::string& name) {
  if (name == "f22") return {8, 13, kg::Specials::Ieee};
  if (name == "i8") return {8, 10, kg::Specials::Ieee};  // scales are kept in f16
  return name == "tf32" ? kg::FloatFormat{8, 10, kg::Specials::Ieee}
                        : kg::float_format(parse_dtype(name).value_or(DType::F32));
}

}  // namespace

std::optional<std::string> parse_precision(std::string_view name) {
  if (lower_case(trim(name)) == "tf32") return "tf32";
  const std::optional<DType> type = parse_dtype(name);
  if (type && kg::is_float(*type) && kg::float_format(*type).mantissa_bits > 1) return dtype_name(*type);
  return std::nullopt;
}

void declare(Precision& precision, std::string_view key, const std::string& value, const Location& where) {
  const std::string word = lower_case(trim(value));
  if (key == "math") {
    if (word != "fast" && word != "precise")
      fail(where, "'{}' is not a kind of math; {}", value, suggest(word, {"fast", "precise"}));
    precision.fast_math = word == "fast";
    return;
  }
  if (key == "rounding") {
    const auto names = names_of(precision.rounding);
    const auto* const found = std::find(names.begin() + 1, names.end(), word);
    if (found == names.end())
      fail(where, "'{}' is not a way of rounding; {}", value, suggest(word, {names.begin() + 1, names.end()}));
    precision.rounding = static_cast<OutputRounding>(found - names.begin());
    return;
  }
  const std::string own = key == "precision" ? "i8" : "f22";
  const std::optional<DType> type = parse_dtype(word);
  const std::optional<std::string> format = (type ? dtype_name(*type) : word) == own ? own : parse_precision(value);
  if (!format)
    fail(where, "'{}' is not a float format; {}", value,
         suggest(value, {"f64", "f32", "tf32", "f16", "bf16", "f8e4m3", "f8e5m2", own}));
  if (key == "precision") precision.arithmetic = *format;
  precision.accumulate = key == "accumulate" || format == "f64" ? *format : "f32";
}

std::string describe(const Precision& precision) {
  return fmt::format("{}, accumulating in {}{}{}", precision.arithmetic, precision.accumulate,
                     precision.fast_math ? ", with fast sin and cos" : "",
                     precision.rounding == OutputRounding::Default
                         ? ""
                         : fmt::format(", with rounding = \"{}\"", name_of(precision.rounding)));
}

bool allows_more(const Precision& a, const Precision& b) {
  return operand_unit(a) > operand_unit(b) || rounding_for(a, false).sum_unit > rounding_for(b, false).sum_unit ||
         (a.rounding > b.rounding && a.rounding > OutputRounding::Nearest) || (a.fast_math && !b.fast_math);
}

double largest_value(const Precision& precision) {
  const bool in_f16 = precision.arithmetic == "f16" || precision.accumulate == "f16";
  const bool in_f64 = precision.arithmetic == "f64" && precision.accumulate == "f64";
  // Partial sums are larger than the total.
  constexpr double kHeadroom = 8;
  return kg::largest_finite(kg::float_format(in_f16 ? DType::F16 : in_f64 ? DType::F64 : DType::F32)) / kHeadroom;
}

double operand_unit(const Precision& precision) {
  return precision.arithmetic == "i8" ? kQuantisedUnit : rounding_unit(format_named(precision.arithmetic));
}

double rounding_unit(kg::FloatFormat format) { return kg::power_of_two(-format.mantissa_bits - 1); }

double underflow_loss(kg::FloatFormat format) {
  // Hardware flushes the subnormals of the wide-range formats. Those of f16 and fp8 hold values that matter.
  const double least_normal = kg::power_of_two(kg::least_exponent(format));
  return format.exponent_bits >= 8 ? least_normal : least_normal * rounding_unit(format);
}

kg::Rounding rounding_for(const Precision& precision, bool correlated) {
  const kg::FloatFormat arithmetic = format_named(precision.arithmetic);
  const kg::FloatFormat accumulate = format_named(precision.accumulate);
  const bool wide = accumulate.mantissa_bits >= kg::float_format(DType::F32).mantissa_bits;
  return {.unit = rounding_unit(arithmetic),
          .tiny = std::max(underflow_loss(arithmetic), underflow_loss(accumulate)),
          .sum_unit = rounding_unit(accumulate),
          .sum_factor = wide ? kWideSumFactor : kNarrowSumFactor,
          .correlated = correlated ? 1.0 : 0.0,
          // Past 1/u terms an accumulator no longer moves.
          .chain = precision.accumulate == "f32" ? kLongestF32Chain : 1 / rounding_unit(accumulate),
          .scalar_unit = !precision.scalars.empty() ? 2 * rounding_unit(format_named(precision.scalars))
                                                    : std::min(rounding_unit(arithmetic), 0x1p-24),
          .wave_error = precision.fast_math ? kFastWaveError : 0,
          .f16_tiny = precision.flushes_f16 ? kg::power_of_two(kg::least_exponent(kg::float_format(DType::F16))) : 0};
}

double load_unit(const Precision& precision, DType type) {
  const kg::FloatFormat arithmetic = format_named(precision.arithmetic);
  const bool exact =
      kg::is_integer(type) || (kg::is_float(type) && kg::float_format(type).mantissa_bits <= arithmetic.mantissa_bits);
  return exact ? 0 : rounding_unit(arithmetic);
}

}  // namespace kgauge
