// A formula with every name resolved and every index's range known.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/value.h"

namespace kgauge {

// Integer arithmetic is exact. A Whole number comes from comparing or rounding reals: it is an integer, but a sound
// kernel may get its neighbour.
enum class Number { Integer, Whole, Real };

struct Node {
  // A Scatter or a Transform is always a whole statement. A Transform is a sort or an FFT along `over`, and its results
  // lie along the statement's last index, or the one before the parts of a complex number.
  enum class Kind { Constant, Index, Load, Call, Reduce, Scatter, Transform };
  // The args of a Scatter. The subscripts of its target follow.
  enum : size_t { kTerm, kCondition, kBefore, kSubscripts };

  Kind kind = Kind::Constant;
  Number number = Number::Integer;
  std::string name;          // as in Expr; a Scatter is a "sum"
  int64_t integer = 0;       // Constant. Of "power", the exponent. Of "/", 1 if a kernel would divide integers
  double real = 0;           // Constant
  double carried = 0;        // Constant: how far it moves for a relative change of 1 in the numbers that it is made of
  int id = -1;               // Index: among the indices. Load: among the tensors
  DType dtype = DType::F32;  // of rounded(), wrapped() and cast()
  int64_t terms = 0;         // the length of the real sum that this is a multiple of, if it is one
  std::vector<Node> args;    // Load: the subscripts. Reduce: the term, then any condition
  std::vector<int> over;     // the indices that it binds
  bool counted = true;       // false for a conversion, and for a Call that only helps to spell another
  bool tight = false;        // it leads only to steps, so what cannot round is taken to be exact
  bool extreme = false;      // it is the result of max[..] or min[..]
  bool is_u64 = false;       // as in C, an operation with such an operand is unsigned

  bool operator==(const Node&) const = default;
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
  bool extreme = false, is_u64 = false;
  bool complex = false;   // the last dimension holds the real and the imaginary part
  bool saved = false;     // an Intermediate that the kernel is given, in `dtype`
  bool restored = false;  // an Output that has a value before the launch
  bool ranks = false;     // it holds distinct indices along its last dimension, from a sort
  int step_dim = -1;      // if it is part of a recurrence, the dimension of the steps
  int64_t lag = 0;        // and the most steps by which a read of it lies behind

  [[nodiscard]] bool is_recurrent() const { return step_dim >= 0; }
};

struct FormulaIndex {
  std::string name;
  int64_t extent = 0;
};

// Statements that read one another's results, and so are evaluated together, a step at a time.
struct Recurrence {
  int id = -1;             // the same for all of them, and negative for any other statement
  int index = -1;          // of the steps, in this statement
  bool backwards = false;  // only a gradient runs so
  bool walks = false;      // it is linear in its state, which passes through a sum
};

struct Statement {
  int target = -1;
  std::vector<int> indices;
  Node value;
  int line = 0;
  Recurrence recurrence;
};

struct Formula {
  std::vector<FormulaIndex> indices;
  std::vector<FormulaTensor> tensors;
  std::vector<Statement> statements;
  Location where;
  bool has_gradients = false;

  [[nodiscard]] Shape extents(const std::vector<int>& ids) const;
  // Null for an input.
  [[nodiscard]] const Statement* definition(int tensor) const;
  int add_index(const std::string& name, int64_t extent);
  // Adds an intermediate with its statement, and returns a Load of it at those indices.
  Node add_intermediate(const std::string& name, const std::vector<int>& ids, Node value, int line);
  [[nodiscard]] Node load(int tensor, std::vector<Node> subscripts) const;
  // Removes the statements that neither an output nor a saved input needs.
  void prune();
};

// Parses the text and checks it against the inputs and outputs. `scope` holds the axes.
Formula resolve_formula(std::string_view text, const Location& where, const std::vector<FormulaTensor>& tensors,
                        const Scope& scope);

Node index_node(int id);
std::vector<Node> index_nodes(const std::vector<int>& ids);
// What a tensor takes over from the value that defines it.
void take_traits(FormulaTensor& tensor, const Node& value);
// With each of these indices replaced by the node in the same place.
Node substituted(Node node, const std::vector<int>& ids, const std::vector<Node>& values);

// An index plus a constant.
struct ShiftedIndex {
  int id;
  int64_t shift;
};
std::optional<ShiftedIndex> as_shifted_index(const Node& node);

// The indices that a node uses and does not itself reduce, in ascending order.
std::vector<int> free_indices(const Node& node);
// Of those that a reduction runs over.
int longest_index(const Formula& formula, const Node& reduction);
std::vector<const Node*> loads_in(const Node& node);
bool reads(const Node& node, int tensor);
// Whether a Load's subscript can be shown to be in range without evaluating it.
bool is_in_range(const Formula& formula, const Node& load, size_t dim);
// The same for all the subscripts in a node.
bool cannot_fault(const Formula& formula, const Node& node);

}  // namespace kgauge
