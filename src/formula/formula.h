// A formula with every name resolved and every index's range known.
#pragma once

#include <string>
#include <vector>

#include "base/value.h"

namespace kgauge {

// Integer arithmetic is exact. A Whole number comes from comparing or rounding reals: it is an integer, but a sound
// kernel may get its neighbour.
enum class Number { Integer, Whole, Real };

struct Node {
  enum class Kind { Constant, Index, Load, Call, Reduce };
  Kind kind = Kind::Constant;
  Number number = Number::Integer;
  std::string name;          // Call and Reduce, as in Expr
  int64_t integer = 0;       // Constant. Of "power", the exponent. Of "/", 1 if a kernel would divide integers
  double real = 0;           // Constant
  double carried = 0;        // Constant: how far it moves for a relative change of 1 in the numbers that it is made of
  int id = -1;               // Index: among the indices. Load: among the tensors
  DType dtype = DType::F32;  // of rounded() and wrapped()
  int64_t terms = 0;         // the length of the real sum that this is a multiple of, if it is one
  std::vector<Node> args;    // Load: the subscripts. Reduce: the term, then any condition
  std::vector<int> over;     // Reduce
  bool counted = true;       // false for a conversion, and for a Call that only helps to spell another
  bool tight = false;        // it leads only to steps, so what cannot round is taken to be exact
  bool extreme = false;      // it is the result of max[..] or min[..]
};

struct FormulaTensor {
  // A tensor that is updated in place is two: an Input and an Output.
  enum class Role { Input, Output, Intermediate };
  std::string name;
  Role role = Role::Input;
  DType dtype = DType::F64;
  Shape shape;
  int source = -1;  // the caller's own number for it
  Number number = Number::Real;
  int64_t terms = 0;
  bool extreme = false;
};

struct FormulaIndex {
  std::string name;
  int64_t extent = 0;
};

struct Statement {
  int target = -1;
  std::vector<int> indices;
  Node value;
  int line = 0;
};

struct Formula {
  std::vector<FormulaIndex> indices;
  std::vector<FormulaTensor> tensors;
  std::vector<Statement> statements;
  Location where;

  [[nodiscard]] Shape extents(const std::vector<int>& ids) const;
};

// Parses the text and checks it against the inputs and outputs. `scope` holds the axes.
Formula resolve_formula(std::string_view text, const Location& where, std::vector<FormulaTensor> tensors,
                        const Scope& scope);

// The indices that a node uses and does not itself reduce, in ascending order.
std::vector<int> free_indices(const Node& node);
// Of those that a reduction runs over.
int longest_index(const Formula& formula, const Node& reduction);
std::vector<const Node*> loads_in(const Node& node);
// Whether a Load's subscript can be shown to be in range without evaluating it.
bool is_in_range(const Formula& formula, const Node& load, size_t dim);

}  // namespace kgauge
