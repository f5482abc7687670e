#include "formula/operations.h"

#include <algorithm>
#include <map>
#include "base/operation_table.h"
#include "formula/complex.h"

namespace kgauge {
namespace {

// Higher powers go through exp and log, as they do in kernels.
constexpr int64_t kHighestMultipliedPower = 16;

// Complex arithmetic and definitions copy their operands, so nesting them doubles the tree each time.
constexpr size_t kMostCopiedNodes = 4096;

const MathOperation& checked_operation(const std::string& name, size_t given, const Location& where) {
  if (name == "sum" || name == "prod" || name == "argmax" || name == "argmin" ||
      ((name == "min" || name == "max") && given == 1)) {
    fail(where, "a reduction names its indices; write {}[j](..)", name);
  }
  if (contains(Strings{"sort", "argsort", "topk", "argtopk", "fft", "ifft"}, name))
    fail(where, "{0} names its index, and which of its results is meant; write y[k] = {0}[j](x[j], k)", name);
  if (name == "pow") fail(where, "there is no pow(); write a ^ b");
  if (name == "grad") fail(where, "grad() is a whole statement on whole tensors; write dx = grad(y, x, dy)");
  const MathOperation* operation = find_operation(name);
  if (operation == nullptr)
    fail(where, "unknown function '{}'; {}", name, suggest(name.substr(name.rfind('.') + 1), function_names(true)));
  if (given != static_cast<size_t>(operation->arity))
    fail(where, "{}() got {}; give it {}", name, count_of(static_cast<int64_t>(given), "argument"), operation->arity);
  return *operation;
}

Number result_number(const MathOperation& operation, const std::vector<Node>& args) {
  using Kind = MathOperation::Kind;
  const bool chooses = operation.name == "where";
  Number widest = Number::Integer;
  for (size_t i = chooses ? 1 : 0; i < args.size(); ++i) widest = std::max(widest, args[i].number);
  if (chooses) return std::max(widest, std::min(args[0].number, Number::Whole));
  if (operation.kind == Kind::Smooth || operation.kind == Kind::Exponential) return Number::Real;
  const bool is_whole =
      operation.kind == Kind::Comparison || operation.kind == Kind::Logic || operation.kind == Kind::Step;
  return is_whole ? std::min(widest, Number::Whole) : widest;
}

size_t uncount(Node& node) {
  node.counted = false;
  size_t nodes = 1;
  for (Node& arg : node.args) nodes += uncount(arg);
  return nodes;
}

Node instance_of(const Expr& expr, std::map<std::string, std::pair<const Node*, bool>>& names, const Location& where) {
  if (expr.kind == Expr::Kind::Integer) return integer_node(expr.integer);
  if (expr.kind == Expr::Kind::Real) return real_node(expr.real);
  if (expr.kind == Expr::Kind::Name) {
    auto& [node, used] = names.at(expr.name);
    return std::exchange(used, true) ? reused(*node, where) : *node;
  }
  std::vector<Node> args(expr.args.size());
  for (size_t i = 0; i < args.size(); ++i) args[i] = instance_of(expr.args[i], names, where);
  return make_call(expr.name, std::move(args), where);
}

Node uncounted_call(const std::string& name, Node arg) {
  Node node = make_call(name, {std::move(arg)}, {});
  node.counted = false;
  return node;
}

// `loose` gains the tensors that are read other than under a step.
void mark_tight(Node& node, bool tight, std::vector<bool>& loose) {
  node.tight = tight;
  if (node.kind == Node::Kind::Load && !tight) loose[node.id] = true;
  const bool steps =
      node.kind == Node::Kind::Load || node.name == "%" || is_predicate(node.name) || is_step_function(node.name);
  for (size_t i = 0; i < node.args.size(); ++i)
    mark_tight(node.args[i], tight || steps || (node.kind == Node::Kind::Scatter && i >= Node::kSubscripts), loose);
}

}  // namespace

bool is_predicate(const std::string& name) {
  return is_of_kind(name, MathOperation::Kind::Comparison) ||
         (is_of_kind(name, MathOperation::Kind::Logic) && name != "where");
}
bool is_step_function(const std::string& name) { return name == "cast" || is_of_kind(name, MathOperation::Kind::Step); }

void mark_tight_nodes(Formula& formula) {
  std::vector<bool> loose;
  for (const FormulaTensor& tensor : formula.tensors)
    loose.push_back(tensor.is_recurrent() ||
                    (tensor.role == FormulaTensor::Role::Output && !kg::is_integer(tensor.dtype)));
  for (size_t i = formula.statements.size(); i-- > 0;)
    mark_tight(formula.statements[i].value, !loose[formula.statements[i].target], loose);
}

Node integer_node(int64_t value) { return {.integer = value}; }

Node real_node(double value) { return {.number = Number::Real, .real = value}; }

bool is_integer_node(const Node& node, int64_t value) {
  return node.kind == Node::Kind::Constant &&
         (node.number == Number::Integer ? node.integer == value : node.real == static_cast<double>(value));
}

Node reused(Node node, const Location& where) {
  if (uncount(node) > kMostCopiedNodes)
    fail(where, "the expression nests too deeply; name a part of it in a statement of its own");
  return node;
}

Node reused(Node node) {
  uncount(node);
  return node;
}

Node instantiate(std::string_view text, const std::vector<Node>& args, const Node& result, const Location& where) {
  std::map<std::string, std::pair<const Node*, bool>> names{{"y", {&result, true}}};
  for (size_t i = 0; i < args.size(); ++i) names[std::string(1, static_cast<char>('a' + i))] = {&args[i], false};
  return instance_of(parse_expression(text, where), names, where);
}

Node conjunction(const std::vector<Node>& conditions) {
  Node all = conditions.empty() ? integer_node(1) : conditions[0];
  for (size_t i = 1; i < conditions.size(); ++i) all = make_call("and", {std::move(all), conditions[i]}, {});
  return all;
}

Node make_reduction(const Formula& formula, const std::string& name, std::vector<int> over, std::vector<Node> args) {
  const bool finds_index = name.starts_with("arg");
  Node node{
      .kind = Node::Kind::Reduce,
      .number = finds_index ? Number::Integer : std::max(args[0].number, std::min(args.back().number, Number::Whole)),
      .name = name,
      .over = std::move(over),
      .extreme = name == "max" || name == "min"};
  node.is_u64 = args[0].is_u64 && node.number == Number::Integer && !finds_index;
  if (name == "sum" && node.number == Number::Real) node.terms = element_count(formula.extents(node.over));
  node.args = std::move(args);
  return node;
}

Node make_call(const std::string& name, std::vector<Node> args, const Location& where) {
  if ((name == "min" || name == "max") && args.size() > 2) {
    // In halves, so that a long list does not nest deeply.
    const auto part = [&](auto first, auto last) {
      return last - first == 1 ? *first : make_call(name, {first, last}, where);
    };
    const auto middle = args.begin() + std::ssize(args) / 2;
    return make_call(name, {part(args.begin(), middle), part(middle, args.end())}, where);
  }
  const MathOperation& operation = checked_operation(name, args.size(), where);
  if (operation.kind == MathOperation::Kind::FormulaOnly || std::any_of(args.begin(), args.end(), is_complex))
    return complex_call(name, std::move(args), where);
  if (operation.kind == MathOperation::Kind::Defined) return instantiate(operation.text, args, {}, where);
  const Number number = result_number(operation, args);
  if (operation.kind == MathOperation::Kind::Step && args[0].number != Number::Real) return args[0];
  if (operation.kind == MathOperation::Kind::Bits && number == Number::Real)
    fail(where, "'{}' takes integers, and got a real number; round it first, as with floor() or cast(i32, ..)", name);
  if (name == "cdiv") return uncounted_call("neg", make_call("//", {uncounted_call("neg", args[0]), args[1]}, where));
  if (name == "//" && number != Number::Integer) {
    Node quotient = make_call("/", args, where);
    quotient.integer = 1;
    return uncounted_call("floor", std::move(quotient));
  }

  Node node{.kind = Node::Kind::Call, .number = number, .name = name};
  if (name == "^" && args[1].kind == Node::Kind::Constant) {
    const double exponent = args[1].number == Number::Integer ? static_cast<double>(args[1].integer) : args[1].real;
    if (exponent >= 0 && exponent <= kHighestMultipliedPower &&
        exponent == static_cast<double>(static_cast<int>(exponent))) {
      node.name = "power";
      node.integer = static_cast<int64_t>(exponent);
      node.number = args[1].number == Number::Integer ? args[0].number : Number::Real;
      args.pop_back();
    }
  }
  if (name == "+" || name == "-" || name == "*") node.terms = std::max(args[0].terms, args[1].terms);
  if (name == "/") node.integer = args[0].number != Number::Real && args[1].number != Number::Real ? 1 : 0;
  if (name == "/" || name == "neg") node.terms = args[0].terms;
  if (node.number == Number::Integer && !is_predicate(name)) {
    const bool shifts = name == "<<" || name == ">>";
    node.is_u64 = args[name == "where" ? 1 : 0].is_u64 || (!shifts && args.back().is_u64);
  }
  node.args = std::move(args);
  return node;
}

Node as_real(Node value) {
  if (value.number == Number::Real) return value;
  Node node{.kind = Node::Kind::Call, .number = Number::Real, .name = "as_real", .counted = false};
  node.args.push_back(std::move(value));
  return node;
}

Node cast_to(DType type, Node value) {
  if (type == DType::Bool) return make_call("!=", {std::move(value), integer_node(0)}, {});
  if (kg::is_integer(type) && value.number == Number::Integer) {
    const auto limited = [&](const char* by, int64_t limit) {
      value = make_call(by, {value, integer_node(limit)}, {});
    };
    if (!value.is_u64) limited("max", kg::lowest_integer(type));
    if (type != DType::U64) limited("min", static_cast<int64_t>(kg::highest_integer(type)));
    return stored_as(type, std::move(value));
  }
  Node node{.kind = Node::Kind::Call,
            .number = kg::is_integer(type) ? Number::Whole : Number::Real,
            .name = "cast",
            .dtype = type};
  node.args.push_back(std::move(value));
  return node;
}

Node stored_as(DType type, Node value) {
  if (kg::is_integer(type) && value.number != Number::Integer) {
    Node converted = type == DType::Bool ? make_call("!=", {std::move(value), integer_node(0)}, {})
                                         : make_call("trunc", {std::move(value)}, {});
    converted.counted = false;
    return converted;
  }
  const bool integer = kg::is_integer(type);
  Node node{.kind = Node::Kind::Call,
            .number = integer ? Number::Integer : Number::Real,
            .name = integer ? "wrapped" : "rounded",
            .dtype = type,
            .counted = false,
            .is_u64 = type == DType::U64};
  node.args.push_back(std::move(value));
  return node;
}

}  // namespace kgauge
