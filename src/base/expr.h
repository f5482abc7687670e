// The syntax of the one expression language that serves shapes, grids, `where` and formulas.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace kgauge {

struct Expr {
  enum class Kind {
    Integer,
    Real,
    Text,    // "quoted", in `name`
    Name,    // may hold dots: device.units
    Call,    // a function, or an operator named by its sign; unary minus is "neg"
    Index,   // name[args]
    Range,   // name:args[0], inside brackets. With no name, args[1]:args[0]
    Reduce,  // name[over if args[1]](args[0], place[0])
  };
  Kind kind = Kind::Integer;
  std::string name;
  int64_t integer = 0;
  double real = 0;
  std::vector<Expr> args;
  std::vector<Expr> over;  // each a Name or a Range
  int line = 0;
  std::vector<Expr> place;  // which of a sort's or an FFT's results is meant
};

// Whether a Call of this name is an operator such as + or <=, and not a word.
bool is_sign(std::string_view name);

// Those of its Name nodes, each once.
std::vector<std::string> names_used(const Expr& expr);

struct Assignment {
  Expr target;  // a Name or an Index
  Expr value;
  bool adds = false;  // +=
};

// `where` is the place of the text's first character.
Expr parse_expression(std::string_view text, const Location& where);

// One assignment a line. A line goes on while a bracket is open or after an operator, and # starts a comment.
std::vector<Assignment> parse_assignments(std::string_view text, const Location& where);

}  // namespace kgauge
