// Complex arithmetic, which is spelt out in real and imaginary parts as a formula is resolved.
#pragma once

#include "formula/formula.h"

namespace kgauge {

// A Call of "complex" on the two parts. None is left in a resolved formula.
bool is_complex(const Node& node);
Node complex_node(Node real, Node imaginary);
// The real part for 0, and the imaginary one for 1.
Node part_of(const Node& node, size_t part);

// For an operation on a complex argument, or one of complex, real, imag and conj.
Node complex_call(const std::string& name, std::vector<Node> args, const Location& where);
// `args` are the term and any condition.
Node complex_sum(const Formula& formula, const std::vector<int>& over, const std::vector<Node>& args);

}  // namespace kgauge
