#include "formula/precision.h"

namespace kgauge {
namespace {

// In units of u * sqrt(n) * (root of squares + |total|), sound f32 sums reach 3, and 6.5 on tensor cores with data of
// one sign, because those truncate. Broken ones start at 80. With kSafety, this puts the bound at 16.
constexpr double kWideSumFactor = 4;
// A narrow accumulator rounds to nearest and reaches 1.5. At 16 its bound would pass almost anything.
constexpr double kNarrowSumFactor = 1;

kg::FloatFormat format_named(const std::string& name) {
  return name == "tf32" ? kg::FloatFormat{8, 10, true} : kg::float_format(parse_dtype(name).value_or(DType::F32));
}

}  // namespace

std::optional<std::string> parse_precision(std::string_view name) {
  if (lower_case(trim(name)) == "tf32") return "tf32";
  const std::optional<DType> type = parse_dtype(name);
  if (type && kg::is_float(*type)) return dtype_name(*type);
  return std::nullopt;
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
          .correlated = correlated ? 1.0 : 0.0};
}

double load_unit(const Precision& precision, DType type) {
  const kg::FloatFormat arithmetic = format_named(precision.arithmetic);
  const bool exact =
      kg::is_integer(type) || (kg::is_float(type) && kg::float_format(type).mantissa_bits <= arithmetic.mantissa_bits);
  return exact ? 0 : rounding_unit(arithmetic);
}

}  // namespace kgauge
