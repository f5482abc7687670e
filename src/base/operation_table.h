// The table of operators and functions. A new function needs a row, and a routine in formula/portable/functions.h.
#pragma once

#include <string_view>

#include "base/text.h"

namespace kgauge {

struct MathOperation {
  enum class Kind {
    Arithmetic,   // exact on integers
    Selection,    // it only picks or negates, so it cannot round
    Smooth,       // its result is real
    Exponential,  // as Smooth, and a kernel's own form of it may overflow
    Step,
    Comparison,
    Logic,
    Bits,
    Defined,      // by other operations
    FormulaOnly,  // the resolver of formulas knows what it means
  };
  using Evaluate = double (*)(double, double);

  std::string_view name;
  int arity;
  Kind kind;
  std::string_view routine = {};  // its name in the generated code
  Evaluate evaluate = nullptr;
  // In terms of the arguments a, b and c, and of the result y. A Defined operation has its definition here, and any
  // other its derivative by each argument, with semicolons between. Empty if no gradient passes.
  std::string_view text = {};
};

// Null if there is none.
const MathOperation* find_operation(std::string_view name);
bool is_of_kind(std::string_view name, MathOperation::Kind kind);
// Of those that are called with brackets.
Strings function_names(bool in_formula);

}  // namespace kgauge
