// The functions and operators of formulas: how many arguments each takes, and what kind of number it gives.
#pragma once

#include "formula/formula.h"

namespace kgauge {

Node integer_node(int64_t value);

// Checks the call and types its result. What can be said with other operations is rewritten into them.
Node make_call(const std::string& name, std::vector<Node> args, const Location& where);

// floor, ceil, round or trunc.
bool is_step_function(const std::string& name);
bool is_predicate(const std::string& name);

// Sets each node's `tight`.
void mark_tight_nodes(Formula& formula);

// A place where sound kernels may round to `type`, or wrap if it is an integer type.
Node stored_as(DType type, Node value);

}  // namespace kgauge
