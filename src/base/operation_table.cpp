#include "base/operation_table.h"

#include <algorithm>
#include <cmath>

#include "base/portable/integers.h"

namespace kgauge {
namespace {

double on_bits(kg::i64 (*operation)(kg::i64, kg::i64), double a, double b) {
  if (!(std::abs(a) < 0x1p63 && std::abs(b) < 0x1p63)) return NAN;
  return static_cast<double>(operation(static_cast<kg::i64>(a), static_cast<kg::i64>(b)));
}

const std::vector<MathOperation>& all_operations() {
  using Kind = MathOperation::Kind;
#define KG_OF(value) [](double a, [[maybe_unused]] double b) -> double { return value; }
  static const std::vector<MathOperation> table{
      {"+", 2, Kind::Arithmetic, "add", KG_OF(a + b), "1; 1"},
      {"-", 2, Kind::Arithmetic, "add", KG_OF(a - b), "1; -1"},
      {"*", 2, Kind::Arithmetic, "multiply", KG_OF((a * b)), "b; a"},
      {"/", 2, Kind::Smooth, "divide", KG_OF(a / b), "1 / b; -y / b"},
      {"//", 2, Kind::Arithmetic, "floor_divide", KG_OF(std::floor(a / b))},
      {"%", 2, Kind::Arithmetic, "modulo", KG_OF(a - b * std::floor(a / b)), "1; -floor(a / b)"},
      {"^", 2, Kind::Smooth, "power", KG_OF(std::pow(a, b)), "b * a ^ (b - 1); y * log(a)"},
      {"cdiv", 2, Kind::Arithmetic, "", KG_OF(std::ceil(a / b))},
      {"neg", 1, Kind::Selection, "negate", KG_OF(-a), "-1"},
      {"abs", 1, Kind::Selection, "absolute", KG_OF(std::abs(a)), "2 * heaviside(a) - 1"},
      {"min", 2, Kind::Selection, "minimum", KG_OF(std::min(a, b)), "heaviside(b - a); heaviside(a - b)"},
      {"max", 2, Kind::Selection, "maximum", KG_OF(std::max(a, b)), "heaviside(a - b); heaviside(b - a)"},
      {"exp", 1, Kind::Exponential, "fn_exp", KG_OF(std::exp(a)), "y"},
      {"exp2", 1, Kind::Exponential, "fn_exp2", KG_OF(std::exp2(a)), "y * 0.6931471805599453"},
      {"expm1", 1, Kind::Exponential, "fn_expm1", KG_OF(std::expm1(a)), "y + 1"},
      {"softplus", 1, Kind::Exponential, "fn_softplus", KG_OF(std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)))),
       "sigmoid(a)"},
      {"log", 1, Kind::Smooth, "fn_log", KG_OF(std::log(a)), "1 / a"},
      {"log2", 1, Kind::Smooth, "fn_log2", KG_OF(std::log2(a)), "1.4426950408889634 / a"},
      {"log1p", 1, Kind::Smooth, "fn_log1p", KG_OF(std::log1p(a)), "1 / (1 + a)"},
      {"sqrt", 1, Kind::Smooth, "fn_sqrt", KG_OF(std::sqrt(a)), "0.5 / y"},
      {"rsqrt", 1, Kind::Smooth, "fn_rsqrt", KG_OF(1 / std::sqrt(a)), "-0.5 * y ^ 3"},
      {"tanh", 1, Kind::Smooth, "fn_tanh", KG_OF(std::tanh(a)), "1 - y ^ 2"},
      {"erf", 1, Kind::Smooth, "fn_erf", KG_OF(std::erf(a)), "1.1283791670955126 * exp(-a ^ 2)"},
      {"sigmoid", 1, Kind::Smooth, "fn_sigmoid", KG_OF(1 / (1 + std::exp(-a))), "y * (1 - y)"},
      {"sin", 1, Kind::Smooth, "fn_sin", KG_OF(std::sin(a)), "cos(a)"},
      {"cos", 1, Kind::Smooth, "fn_cos", KG_OF(std::cos(a)), "-sin(a)"},
      {"heaviside", 1, Kind::Smooth, "fn_heaviside", KG_OF(a == 0 ? 0.5 : a > 0)},
      {"atan2", 2, Kind::Smooth, "fn_atan2", KG_OF(std::atan2(a, b)), "b / (a ^ 2 + b ^ 2); -a / (a ^ 2 + b ^ 2)"},
      {"floor", 1, Kind::Step, "fn_floor", KG_OF(std::floor(a))},
      {"ceil", 1, Kind::Step, "fn_ceil", KG_OF(std::ceil(a))},
      {"round", 1, Kind::Step, "fn_round", KG_OF(std::rint(a))},
      {"trunc", 1, Kind::Step, "fn_trunc", KG_OF(std::trunc(a))},
      {"<", 2, Kind::Comparison, "less", KG_OF(a < b)},
      {"<=", 2, Kind::Comparison, "less_equal", KG_OF(a <= b)},
      {">", 2, Kind::Comparison, "greater", KG_OF(a > b)},
      {">=", 2, Kind::Comparison, "greater_equal", KG_OF(a >= b)},
      {"==", 2, Kind::Comparison, "equal", KG_OF(a == b)},
      {"!=", 2, Kind::Comparison, "not_equal", KG_OF(a != b)},
      {"and", 2, Kind::Logic, "", KG_OF(a != 0 && b != 0)},
      {"or", 2, Kind::Logic, "", KG_OF(a != 0 || b != 0)},
      {"not", 1, Kind::Logic, "", KG_OF(a == 0)},
      {"where", 3, Kind::Logic},
      {"&", 2, Kind::Bits, "bit_and", KG_OF(on_bits(kg::bit_and, a, b))},
      {"|", 2, Kind::Bits, "bit_or", KG_OF(on_bits(kg::bit_or, a, b))},
      {"xor", 2, Kind::Bits, "bit_xor", KG_OF(on_bits(kg::bit_xor, a, b))},
      {"<<", 2, Kind::Bits, "shift_left", KG_OF(on_bits(kg::shift_left, a, b))},
      {">>", 2, Kind::Bits, "shift_right", KG_OF(on_bits(kg::shift_right, a, b))},
      {"clamp", 3, Kind::Defined, "", nullptr, "min(max(a, b), c)"},
      {"gelu", 1, Kind::Defined, "", nullptr, "0.5 * a * (1 + erf(a * 0.7071067811865476))"},
      {"gelu_tanh", 1, Kind::Defined, "", nullptr, "0.5 * a * (1 + tanh(0.7978845608028654 * (a + 0.044715 * a ^ 3)))"},
      {"rounded", 2, Kind::FormulaOnly},
      {"cast", 2, Kind::FormulaOnly},
      {"complex", 2, Kind::FormulaOnly},
      {"real", 1, Kind::FormulaOnly},
      {"imag", 1, Kind::FormulaOnly},
      {"conj", 1, Kind::FormulaOnly},
      {"grad", 3, Kind::FormulaOnly},
  };
#undef KG_OF
  return table;
}

}  // namespace

const MathOperation* find_operation(std::string_view name) {
  for (const MathOperation& operation : all_operations()) {
    if (operation.name == name) return &operation;
  }
  return nullptr;
}

bool is_of_kind(std::string_view name, MathOperation::Kind kind) {
  const MathOperation* operation = find_operation(name);
  return operation != nullptr && operation->kind == kind;
}

Strings function_names(bool in_formula) {
  Strings names{"sizeof"};
  for (const MathOperation& operation : all_operations()) {
    if (is_identifier(operation.name) && !contains(Strings{"neg", "and", "or", "not"}, operation.name) &&
        (in_formula || operation.kind != MathOperation::Kind::FormulaOnly))
      names.emplace_back(operation.name);
  }
  return names;
}

}  // namespace kgauge
