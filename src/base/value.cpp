#include "base/value.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "base/operation_table.h"
#include "base/portable/integers.h"

namespace kgauge {
namespace {

std::optional<int64_t> exact_integer(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  return std::nullopt;
}

constexpr double kLargestExactReal = 0x1p53;

// An integer where the number is one, so that floor(n / 2) can be a size or a template argument.
Value whole_if_possible(double number) {
  if (std::abs(number) <= kLargestExactReal && number == std::floor(number)) return static_cast<int64_t>(number);
  return number;
}

// A word that spells a dtype compares as that dtype, since quoted text in an expression is read that way.
Value as_dtype_if_possible(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  const std::optional<DType> type = text != nullptr ? parse_dtype(*text) : std::nullopt;
  return type ? Value(*type) : value;
}

class Evaluator {
 public:
  Evaluator(const Scope& scope, const Location& where) : scope_(scope), where_(where) {}

  [[nodiscard]] Value value(const Expr& expr) const {
    switch (expr.kind) {
      case Expr::Kind::Integer: return expr.integer;
      case Expr::Kind::Real: return expr.real;
      case Expr::Kind::Text: return as_dtype_if_possible(expr.name);
      case Expr::Kind::Name: return named(expr);
      case Expr::Kind::Call: return call(expr);
      default: fail(at(expr), "'{}[..]' belongs in a formula; here use axes, params and numbers", expr.name);
    }
  }

  [[nodiscard]] double number(const Value& value, const Expr& expr) const {
    if (const auto integer = exact_integer(value)) return static_cast<double>(*integer);
    if (const auto* real = std::get_if<double>(&value)) return *real;
    fail(at(expr), "'{}' is not a number; give a number here, or sizeof(T) for the size of a dtype",
         format_value(value));
  }

  [[nodiscard]] DType dtype(const Expr& expr) const {
    if (expr.kind == Expr::Kind::Name && find_value(scope_, expr.name) == nullptr && !parse_dtype(expr.name)) {
      fail(at(expr), "'{}' is neither a dtype nor an axis; {}", expr.name, suggest(expr.name, dtype_names()));
    }
    const Value found = as_dtype_if_possible(value(expr));
    if (const auto* type = std::get_if<DType>(&found)) return *type;
    fail(at(expr), "'{}' is not a dtype; {}", format_value(found), suggest(format_value(found), dtype_names()));
  }

 private:
  [[nodiscard]] Location at(const Expr& expr) const { return where_.at_line(expr.line); }
  [[nodiscard]] bool holds(const Expr& expr) const { return number(value(expr), expr) != 0; }

  [[nodiscard]] Value named(const Expr& expr) const {
    if (const Value* found = find_value(scope_, expr.name)) return *found;
    if (const std::optional<Value> constant = built_in_value(expr.name)) return *constant;

    fail(at(expr), "unknown name '{}'; {}", expr.name,
         scope_.empty() ? "declare it under [axes]" : suggest(expr.name, names_in(scope_)));
  }

  void require_arguments(const Expr& expr, size_t count) const {
    if (expr.args.size() == count) return;
    fail(at(expr), "{}() got {}; give it {}", expr.name, count_of(static_cast<int64_t>(expr.args.size()), "argument"),
         count);
  }

  [[nodiscard]] Value call(const Expr& expr) const {
    const std::string& name = expr.name;
    if (name == "and") return holds(expr.args[0]) && holds(expr.args[1]);
    if (name == "or") return holds(expr.args[0]) || holds(expr.args[1]);
    if (name == "not") return !holds(expr.args[0]);
    if (name == "where") {
      require_arguments(expr, 3);
      return value(expr.args[holds(expr.args[0]) ? 1 : 2]);
    }
    if (name == "sizeof") {
      require_arguments(expr, 1);
      const DType type = dtype(expr.args[0]);
      return whole_if_possible(static_cast<double>(block_bytes(type)) / static_cast<double>(block_values(type)));
    }
    if (name == "neg" || name == "abs") {
      require_arguments(expr, 1);
      const Value operand = value(expr.args[0]);
      if (const auto* real = std::get_if<double>(&operand)) return name == "abs" ? std::abs(*real) : -*real;
      return name == "abs" && number(operand, expr) >= 0 ? operand : binary("-", int64_t{0}, operand, expr);
    }
    const MathOperation* operation = find_operation(name);
    if (operation == nullptr)
      fail(at(expr), "unknown function '{}'; {}", name,
           suggest(name.substr(name.rfind('.') + 1), function_names(false)));
    if (operation->kind == MathOperation::Kind::FormulaOnly)
      fail(at(expr), "{}() belongs in a formula; here use axes, params and real numbers", name);
    if (operation->kind != MathOperation::Kind::Selection || expr.args.size() < 2)
      require_arguments(expr, operation->arity);
    if (operation->kind == MathOperation::Kind::Defined) return defined(*operation, expr);
    if (operation->kind == MathOperation::Kind::Bits) return on_bits(expr);
    if (!is_sign(name) && operation->kind != MathOperation::Kind::Selection && name != "cdiv") {
      const auto argument = [&](const Expr& arg) { return number(value(arg), expr); };
      const double first = argument(expr.args[0]);
      return whole_if_possible(operation->evaluate(first, expr.args.size() > 1 ? argument(expr.args[1]) : 0));
    }
    Value result = value(expr.args[0]);
    for (size_t i = 1; i < expr.args.size(); ++i) result = binary(name, result, value(expr.args[i]), expr);
    return result;
  }

  [[nodiscard]] Value defined(const MathOperation& operation, const Expr& expr) const {
    Scope arguments;
    for (const Expr& arg : expr.args)
      arguments.emplace_back(std::string(1, static_cast<char>('a' + arguments.size())), value(arg));
    return evaluate(parse_expression(operation.text, at(expr)), arguments, where_);
  }

  [[nodiscard]] Value on_bits(const Expr& expr) const {
    const int64_t a = evaluate_integer(expr.args[0], scope_, where_);
    const int64_t b = evaluate_integer(expr.args[1], scope_, where_);
    const std::string& op = expr.name;
    if (op != "<<" && op != ">>") return op == "&" ? a & b : op == "|" ? a | b : a ^ b;
    if (b < 0 || b > 63) fail(at(expr), "this shifts by {} bits; shift by 0 to 63", b);
    return static_cast<int64_t>(op == "<<" ? kg::shift_left(a, b) : kg::shift_right(a, b));
  }

  template <typename T>
  static std::optional<Value> ordering(const std::string& op, T a, T b) {
    if (op == "<") return a < b;
    if (op == "<=") return a <= b;
    if (op == ">") return a > b;
    if (op == ">=") return a >= b;
    if (op == "==") return a == b;
    if (op == "!=") return a != b;
    if (op == "min") return std::min(a, b);
    if (op == "max") return std::max(a, b);
    return std::nullopt;
  }

  [[nodiscard]] Value binary(const std::string& op, const Value& left, const Value& right, const Expr& expr) const {
    const auto is_word = [](const Value& v) {
      return std::holds_alternative<DType>(v) || std::holds_alternative<std::string>(v);
    };
    if ((op == "==" || op == "!=") && is_word(left) && is_word(right)) {
      return (as_dtype_if_possible(left) == as_dtype_if_possible(right)) == (op == "==");
    }
    const double a = number(left, expr);
    const double b = number(right, expr);
    if (b == 0 && (op == "/" || op == "//" || op == "%" || op == "cdiv")) {
      fail(at(expr), "division by zero; change the divisor, or exclude this case with `where`");
    }
    const auto i = exact_integer(left);
    const auto j = exact_integer(right);
    if (i && j && op != "/" && (op != "^" || *j >= 0)) return integer_binary(op, *i, *j, expr);
    if (auto ordered = ordering(op, a, b)) return *ordered;
    const double result = find_operation(op)->evaluate(a, b);
    return op == "//" || op == "cdiv" ? whole_if_possible(result) : result;
  }

  [[nodiscard]] Value integer_binary(const std::string& op, int64_t a, int64_t b, const Expr& expr) const {
    if (auto ordered = ordering(op, a, b)) return *ordered;
    int64_t result = 1;
    bool overflow = false;
    if (op == "+") {
      overflow = __builtin_add_overflow(a, b, &result);
    } else if (op == "-") {
      overflow = __builtin_sub_overflow(a, b, &result);
    } else if (op == "*") {
      overflow = __builtin_mul_overflow(a, b, &result);
    } else if (op == "^") {
      // Any base but 0, 1 and -1 overflows within 64 steps, and those three need only the parity.
      for (int64_t n = b > 64 ? 64 + b % 2 : b; n > 0 && !overflow; --n)
        overflow = __builtin_mul_overflow(result, a, &result);
    } else if (b == -1) {  // the processor traps on the least integer over -1
      overflow = __builtin_mul_overflow(a, op == "%" ? 0 : -1, &result);
    } else {
      const bool inexact = a % b != 0;
      const bool negative = inexact && (a < 0) != (b < 0);
      const int64_t floored = a / b - (negative ? 1 : 0);
      result = op == "%" ? a % b + (negative ? b : 0) : floored + (op == "cdiv" && inexact ? 1 : 0);
    }
    if (overflow) fail(at(expr), "{} {} {} does not fit in 64 bits; use smaller numbers", a, op, b);
    return result;
  }

  const Scope& scope_;
  const Location& where_;
};

}  // namespace

const Value* find_value(const Scope& scope, std::string_view name) {
  for (const auto& [key, value] : scope) {
    if (key == name) return &value;
  }
  return nullptr;
}

std::optional<Value> built_in_value(std::string_view name) {
  if (const auto type = parse_dtype(name)) return *type;
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "pi") return std::numbers::pi;
  if (const std::string word = lower_case(name); word == "true" || word == "false") return word == "true";
  return std::nullopt;
}

bool is_function(const std::string& name) {
  return name == "sizeof" || (find_operation(name) != nullptr && !is_of_kind(name, MathOperation::Kind::FormulaOnly));
}

Strings names_in(const Scope& scope) {
  Strings names;
  for (const auto& entry : scope) names.push_back(entry.first);
  return names;
}

std::string format_value(const Value& value) {
  if (const auto* type = std::get_if<DType>(&value)) return dtype_name(*type);
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* real = std::get_if<double>(&value)) {
    // Keeps the point, so that a define of 2.0 stays a floating-point literal.
    const std::string text = fmt::format("{}", *real);
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  }
  return std::to_string(std::get<int64_t>(value));
}

std::string format_scope(const Scope& scope) {
  Strings parts;
  for (const auto& [name, value] : scope) parts.push_back(name + "=" + format_value(value));
  return join(parts, ",");
}

Value evaluate(const Expr& expr, const Scope& scope, const Location& where) {
  return Evaluator(scope, where).value(expr);
}

double evaluate_number(const Expr& expr, const Scope& scope, const Location& where) {
  const Evaluator evaluator(scope, where);
  return evaluator.number(evaluator.value(expr), expr);
}

int64_t evaluate_integer(const Expr& expr, const Scope& scope, const Location& where) {
  const Evaluator evaluator(scope, where);
  const Value value = evaluator.value(expr);
  if (const auto integer = exact_integer(value)) return *integer;
  const double number = evaluator.number(value, expr);
  if (const auto integer = exact_integer(whole_if_possible(number))) return *integer;
  if (std::abs(number) > kLargestExactReal) {
    fail(where.at_line(expr.line), "this comes to {}, which is too large to be exact; use smaller numbers", number);
  }
  fail(where.at_line(expr.line),
       "this comes to {}, and a whole number is needed; round it down with //, or up with cdiv(a, b)", number);
}

DType evaluate_dtype(const Expr& expr, const Scope& scope, const Location& where) {
  return Evaluator(scope, where).dtype(expr);
}

}  // namespace kgauge
