#include "formula/complex.h"

#include "formula/operations.h"

namespace kgauge {
namespace {

// Real and imaginary numbers have a part that is zero, which must cost neither FLOPs nor error.
Node on_parts(const std::string& name, const Node& a, const Node& b) {
  const bool first_is_zero = is_integer_node(a, 0), second_is_zero = is_integer_node(b, 0);
  if ((name == "*" && (first_is_zero || second_is_zero)) || (name == "/" && first_is_zero)) return integer_node(0);
  if ((name == "+" || name == "-") && second_is_zero) return a;
  if (first_is_zero) return name == "+" ? b : make_call("neg", {b}, {});
  return make_call(name, {a, b}, {});
}

Node negated(const Node& part) { return on_parts("-", integer_node(0), part); }

Node complex_product(const Node& a, const Node& b, const Location& where) {
  const Node again_a = reused(a, where), again_b = reused(b, where);
  const auto times = [](const Node& x, size_t i, const Node& y, size_t j) {
    return on_parts("*", part_of(x, i), part_of(y, j));
  };
  return complex_node(on_parts("-", times(a, 0, b, 0), times(a, 1, b, 1)),
                      on_parts("+", times(again_a, 0, again_b, 1), times(again_a, 1, again_b, 0)));
}

Node squared_size(const Node& a) {
  return on_parts("+", make_call("^", {part_of(a, 0), integer_node(2)}, {}),
                  make_call("^", {part_of(a, 1), integer_node(2)}, {}));
}

// A sum of products is a matrix product, where a sum of their differences is not.
Node distributed_sum(const Formula& formula, const std::vector<int>& over, std::vector<Node> args) {
  Node term = args[0];
  if (is_integer_node(term, 0)) return term;
  if (term.kind != Node::Kind::Call || (term.name != "+" && term.name != "-") || term.args[0].name != "*")
    return make_reduction(formula, "sum", over, std::move(args));
  const auto sum_of = [&](size_t side) {
    args[0] = term.args[side];
    return make_reduction(formula, "sum", over, args);
  };
  return make_call(term.name, {sum_of(0), sum_of(1)}, {});
}

}  // namespace

bool is_complex(const Node& node) { return node.kind == Node::Kind::Call && node.name == "complex"; }

Node complex_node(Node real, Node imaginary) {
  return {.kind = Node::Kind::Call,
          .number = Number::Real,
          .name = "complex",
          .args = {std::move(real), std::move(imaginary)}};
}

Node part_of(const Node& node, size_t part) {
  return is_complex(node) ? node.args[part] : part == 0 ? node : integer_node(0);
}

Node complex_call(const std::string& name, std::vector<Node> args, const Location& where) {
  const Node& a = args[0];
  const Node& b = args.back();
  const auto each_part = [](const auto& make) { return complex_node(make(0), make(1)); };
  if (name == "complex" && !is_complex(a) && !is_complex(b)) return complex_node(a, b);
  if (name == "real" || name == "imag") return part_of(a, name == "real" ? 0 : 1);
  if (name == "conj") return complex_node(part_of(a, 0), negated(part_of(a, 1)));
  if (name == "neg") return each_part([&](size_t i) { return negated(part_of(a, i)); });
  if (name == "+" || name == "-")
    return each_part([&](size_t i) { return on_parts(name, part_of(a, i), part_of(b, i)); });
  if (name == "*") return complex_product(a, b, where);
  if (name == "abs") return make_call("sqrt", {squared_size(a)}, where);
  if (name == "/" && !is_complex(b))
    return each_part([&](size_t i) { return on_parts(name, part_of(a, i), i == 0 ? b : reused(b, where)); });
  if (name == "/")
    return make_call("/", {complex_product(a, complex_call("conj", {b}, where), where), squared_size(reused(b, where))},
                     where);
  if (name == "where" && !is_complex(a)) {
    return each_part([&](size_t i) {
      return make_call(name, {i == 0 ? a : reused(a, where), part_of(args[1], i), part_of(b, i)}, where);
    });
  }
  if (name == "exp") {
    const Node turn =
        complex_node(make_call("cos", {part_of(a, 1)}, where), make_call("sin", {reused(part_of(a, 1), where)}, where));
    return is_integer_node(part_of(a, 0), 0) ? turn
                                             : complex_product(make_call("exp", {part_of(a, 0)}, where), turn, where);
  }
  if (name == "^" && is_integer_node(b, 2)) return complex_product(a, reused(a, where), where);
  fail(where, "'{}' does not take a complex number here; take real(), imag() or abs() of it first", name);
}

Node complex_sum(const Formula& formula, const std::vector<int>& over, const std::vector<Node>& args) {
  const auto sum_of = [&](size_t part) {
    std::vector<Node> own = args;
    own[0] = part_of(args[0], part);
    return distributed_sum(formula, over, std::move(own));
  };
  return complex_node(sum_of(0), sum_of(1));
}

}  // namespace kgauge
