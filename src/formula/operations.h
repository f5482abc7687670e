// Builds the nodes of operations, with the kind of number that each gives.
#pragma once

#include "formula/formula.h"

namespace kgauge {

Node integer_node(int64_t value);
Node real_node(double value);
bool is_integer_node(const Node& node, int64_t value);

// Checks the call and types its result. What can be said with other operations is rewritten into them.
Node make_call(const std::string& name, std::vector<Node> args, const Location& where);

// A text of the table of operations, on these arguments and this result.
Node instantiate(std::string_view text, const std::vector<Node>& args, const Node& result, const Location& where);
// A second use of a value, which costs no further FLOPs. Fails if copies have made it too large.
Node reused(Node node, const Location& where);
Node reused(Node node);
// All of the conditions, or 1 if there is none.
Node conjunction(const std::vector<Node>& conditions);
Node make_reduction(const Formula& formula, const std::string& name, std::vector<int> over, std::vector<Node> args);

// floor, ceil, round, trunc or cast.
bool is_step_function(const std::string& name);
bool is_predicate(const std::string& name);

// Sets each node's `tight`.
void mark_tight_nodes(Formula& formula);

// A place where sound kernels may round to `type`, or wrap if it is an integer type.
Node stored_as(DType type, Node value);
// The nearest value of `type`.
Node cast_to(DType type, Node value);
// An integer as a real number.
Node as_real(Node value);

}  // namespace kgauge
