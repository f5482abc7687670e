// Values of axes and params, and the evaluation of expressions over them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/dtype.h"
#include "base/expr.h"

namespace kgauge {

using Value = std::variant<int64_t, double, bool, DType, std::string>;

// Named values in the order of their declaration.
using Scope = std::vector<std::pair<std::string, Value>>;

const Value* find_value(const Scope& scope, std::string_view name);
// What a name means unless a scope has it: a dtype, inf, pi, true or false.
std::optional<Value> built_in_value(std::string_view name);
// Whether a Call of this name can be evaluated: an operator, or a function such as sqrt.
bool is_function(const std::string& name);
Strings names_in(const Scope& scope);
std::string format_value(const Value& value);
// "rows=4096,T=f16"
std::string format_scope(const Scope& scope);

// Errors name `where.file` and the expression's own line.
Value evaluate(const Expr& expr, const Scope& scope, const Location& where);
double evaluate_number(const Expr& expr, const Scope& scope, const Location& where);
// A fractional result is an error.
int64_t evaluate_integer(const Expr& expr, const Scope& scope, const Location& where);
DType evaluate_dtype(const Expr& expr, const Scope& scope, const Location& where);

}  // namespace kgauge
