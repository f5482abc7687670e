#include <algorithm>

#include "base/operation_table.h"
#include "formula/complex.h"
#include "formula/constants.h"
#include "formula/operations.h"
#include "formula/resolver.h"

namespace kgauge {
namespace {

const Strings kReductions{"sum", "prod", "max", "min", "argmax", "argmin"};
const Strings kTransforms{"sort", "argsort", "argsort_stable", "topk", "argtopk", "fft", "ifft"};

}  // namespace

// Whether it depends only on axes and numbers.
bool Resolver::is_constant(const Expr& expr) const {
  if (expr.kind == Expr::Kind::Name) {
    const int tensor = find_readable(expr.name);
    if (find_index(expr.name) >= 0 || (tensor >= 0 && formula_.tensors[tensor].shape.empty())) return false;
    return find_value(scope_, expr.name) != nullptr || (tensor < 0 && built_in_value(expr.name));
  }
  if (expr.kind != Expr::Kind::Call)
    return expr.kind == Expr::Kind::Integer || expr.kind == Expr::Kind::Real || expr.kind == Expr::Kind::Text;
  return !is_of_kind(expr.name, MathOperation::Kind::FormulaOnly) &&
         std::all_of(expr.args.begin(), expr.args.end(), [&](const Expr& arg) { return is_constant(arg); });
}

Node Resolver::lower(const Expr& expr, bool in_subscript) {
  if (is_constant(expr)) {
    const Value value = evaluate(expr, scope_, formula_.where);
    if (const auto* real = std::get_if<double>(&value))
      return {.number = Number::Real, .real = *real, .carried = carried_error(expr, scope_, formula_.where)};
    return integer_node(evaluate_integer(expr, scope_, formula_.where));
  }
  if (expr.kind == Expr::Kind::Range)
    fail(at(expr), "a range belongs where its index is introduced; write sum[{}:N](..)", expr.name);
  if (expr.kind == Expr::Kind::Reduce) return contains(kTransforms, expr.name) ? transform(expr) : reduction(expr);
  if (expr.kind == Expr::Kind::Call) return call(expr, in_subscript);
  const int index = expr.kind == Expr::Kind::Name ? find_index(expr.name) : -1;
  if (index < 0) return load(expr, in_subscript);
  if (!in_subscript && find_value(scope_, expr.name) != nullptr) {
    fail(at(expr), "'{}' is both an index and an axis here; give the index another name", expr.name);
  }
  return {.kind = Node::Kind::Index, .id = index};
}

Node Resolver::lower_real(const Expr& expr) {
  Node node = lower(expr, false);
  if (is_complex(node)) fail(at(expr), "a complex number cannot stand here; take real(), imag() or abs() of it first");
  return node;
}

Node Resolver::subscript(const Expr& expr, const Expr& access, size_t dim) {
  Node node = lower(expr, true);
  if (node.number == Number::Real) {
    fail(at(access), "subscript {} of '{}' is not an integer; use // to divide, and integer tensors as indices",
         dim + 1, access.name);
  }
  return node;
}

Node Resolver::call(const Expr& expr, bool in_subscript) {
  if (expr.name == "rounded" || expr.name == "cast") {
    if (expr.args.size() != 2) fail(at(expr), "{0}() takes a dtype and a value; write {0}(bf16, x[i])", expr.name);
    const DType type = evaluate_dtype(expr.args[0], scope_, formula_.where);
    const Node value = lower(expr.args[1], in_subscript);
    if (expr.name == "cast" && (kg::is_block(type) || kg::is_complex(type)))
      fail(at(expr), "cast() rounds one real number, and {} is not such a type; name a float or an integer type",
           dtype_name(type));
    const auto convert = [&](const Node& part) {
      return expr.name == "cast" ? cast_to(type, part) : kg::is_float(type) ? stored_as(type, part) : part;
    };
    return is_complex(value) ? complex_node(convert(value.args[0]), convert(value.args[1])) : convert(value);
  }
  if (find_readable(expr.name) >= 0 && find_operation(expr.name) == nullptr)
    fail(at(expr), "'{0}' is a tensor; put its subscripts in square brackets, as in {0}[..]", expr.name);
  std::vector<Node> args;
  const int guards_outside = guards_;
  for (const Expr& arg : expr.args) {
    args.push_back(lower(arg, in_subscript));
    if (expr.name == "where" && args.size() == 1 && loads_in(args[0]).empty()) ++guards_;
  }
  guards_ = guards_outside;
  return make_call(expr.name, std::move(args), at(expr));
}

// The first pass takes it for integers, which any operation accepts.
int Resolver::tensor_read_early(const Expr& expr, int id) {
  const auto found = assumed_.find(expr.name);
  const FormulaTensor known = found != assumed_.end()
                                  ? found->second
                                  : FormulaTensor{.shape = Shape(expr.args.size()), .number = Number::Integer};
  if (id < 0) {
    id = static_cast<int>(formula_.tensors.size());
    formula_.tensors.push_back(
        {.name = expr.name, .role = Role::Intermediate, .shape = known.shape, .complex = known.complex});
  }
  FormulaTensor& tensor = formula_.tensors[id];
  tensor.number = known.number;
  tensor.is_u64 = known.is_u64;
  read_early_[expr.name] = tensor;
  return id;
}

Node Resolver::load(const Expr& expr, bool in_subscript) {
  int id = find_readable(expr.name);
  const bool is_early = id < 0 ? expr.kind == Expr::Kind::Index && is_assigned(expr.name)
                               : formula_.tensors[id].role != Role::Input && !is_defined(id);
  if (is_early) id = tensor_read_early(expr, id);
  if (id < 0 && in_subscript && expr.kind == Expr::Kind::Name) {
    fail(at(expr), "index '{0}' is not on the left side and is not reduced; add it there, or write sum[{0}](..)",
         expr.name);
  }
  if (id < 0) {
    Strings known = expr.kind == Expr::Kind::Name ? names_in(scope_) : Strings{};
    for (const FormulaTensor& tensor : formula_.tensors) add_unique(known, tensor.name);
    fail(at(expr), "unknown name '{}'; {}", expr.name, suggest(expr.name, known));
  }
  check_rank(id, expr);
  std::vector<Node> subscripts;
  for (size_t dim = 0; dim < expr.args.size(); ++dim) {
    const Node& own = subscripts.emplace_back(subscript(expr.args[dim], expr, dim));
    // A step before has the range of this one.
    const std::optional<ShiftedIndex> index = as_shifted_index(own);
    if (index && (own.kind == Node::Kind::Index || (is_early && guards_ > 0))) note_use(index->id, id, dim, expr.line);
  }
  const FormulaTensor& tensor = formula_.tensors[id];
  // A kernel may read an output back, rounded, or keep it in a register, as it does the state of a recurrence.
  const bool is_stored = (tensor.role == Role::Output || tensor.saved) && !kg::is_block(tensor.dtype) &&
                         (!is_early || (kg::is_integer(tensor.dtype) && tensor.number == Number::Integer));
  const auto element = [&](std::vector<Node> at) {
    Node node = formula_.load(id, std::move(at));
    return is_stored ? stored_as(tensor.dtype, std::move(node)) : node;
  };
  if (!tensor.complex) return element(subscripts);
  subscripts.push_back(integer_node(0));
  Node real = element(subscripts);
  subscripts.back() = integer_node(1);
  return complex_node(std::move(real), element(subscripts));
}

Node Resolver::reduction(const Expr& expr) {
  if (!contains(kReductions, expr.name)) {
    fail(at(expr), "'{}[..](..)' is not a reduction; use one of {}, {}, or put an operator before the bracket",
         expr.name, join(kReductions, ", "), join(kTransforms, ", "));
  }
  if (expr.over.empty()) fail(at(expr), "this {0} names no index; write {0}[j](..)", expr.name);
  if (!expr.place.empty()) fail(at(expr), "{0}[..] takes one term; write {0}[j](x[j])", expr.name);
  const bool finds_index = expr.name.starts_with("arg");
  if (finds_index && expr.over.size() > 1)
    fail(at(expr), "{0} gives one index; write {0}[p:M * N](x[p // N, p % N])", expr.name);
  const std::vector<int> over = bind(expr.over);
  std::vector<Node> args{expr.name == "sum" ? lower(expr.args[0], false) : lower_real(expr.args[0])};
  if (expr.args.size() > 1) args.push_back(lower_real(expr.args[1]));
  unbind(over, expr);
  Node node = make_reduction(formula_, expr.name, over, args);
  note_offsets(node);
  if (is_complex(args[0])) return complex_sum(formula_, over, args);
  // Its ties are settled for a whole tensor at once.
  return finds_index ? lifted(std::move(node), {}, expr) : node;
}

Node Resolver::transform(const Expr& expr) {
  if (expr.over.size() != 1 || expr.args.size() > 1 || expr.place.empty()) {
    fail(at(expr),
         "{0} takes one index, no condition, and then which of its results is meant; write y[k] = {0}[j](x[j], k)",
         expr.name);
  }
  const bool is_fft = expr.name.ends_with("fft");
  Node node{.kind = Node::Kind::Transform, .name = expr.name, .over = bind(expr.over)};
  const Node term = is_fft ? lower(expr.args[0], false) : lower_real(expr.args[0]);
  unbind(node.over, expr);
  node.args = is_fft ? std::vector{part_of(term, 0), part_of(term, 1)} : std::vector{term};
  const bool finds_index = expr.name.starts_with("arg");
  node.number = is_fft ? Number::Real : finds_index ? Number::Integer : term.number;
  node.is_u64 = !is_fft && !finds_index && term.is_u64;
  const int64_t length = formula_.indices[node.over[0]].extent;
  std::vector<int> own{formula_.add_index(expr.name + ".place", length)};
  if (is_fft) own.push_back(formula_.add_index("re.im", 2));
  Node result = lifted(std::move(node), own, expr);
  formula_.tensors[result.id].complex = is_fft;
  formula_.tensors[result.id].ranks = finds_index;
  const Node& place = result.args[result.args.size() - own.size()] = subscript(expr.place[0], expr, 0);
  // A top-k or a real FFT reads only the first results.
  if (place.kind == Node::Kind::Index && length > 0)
    uses_[place.id].push_back({length, "the results of " + expr.name, expr.line, -1, true});
  if (!is_fft) return result;
  Node real = result;
  real.args.back() = integer_node(0);
  result.args.back() = integer_node(1);
  return complex_node(std::move(real), std::move(result));
}

Node Resolver::lifted(Node value, const std::vector<int>& own, const Expr& expr) {
  std::vector<int> indices = free_indices(value);
  append(indices, own);
  // No name of a user's can meet this one.
  Node load = formula_.add_intermediate(expr.name + "[..]", indices, std::move(value), expr.line);
  unshaped_.push_back(load.id);
  return load;
}

}  // namespace kgauge
