#include "formula/operations.h"

#include <algorithm>

namespace kgauge {
namespace {

// Higher powers go through exp and log, as they do in kernels.
constexpr int64_t kHighestMultipliedPower = 16;

const Strings kRealFunctions{"exp", "log", "log2", "sqrt", "rsqrt", "tanh", "erf", "sigmoid", "sin", "cos"};
const Strings kStepFunctions{"floor", "ceil", "round", "trunc"};
const Strings kPredicates{"<", "<=", ">", ">=", "==", "!=", "and", "or", "not"};

void check_arity(const std::string& name, size_t given, const Location& where) {
  if (is_sign(name) || contains(kPredicates, name)) return;
  Strings known{"abs", "min", "max", "where", "cdiv", "rounded"};
  append(known, kRealFunctions);
  append(known, kStepFunctions);
  if (name == "sum" || ((name == "min" || name == "max") && given == 1)) {
    fail(where, "a reduction names its indices; write {}[j](..)", name);
  }
  if (name == "pow") fail(where, "there is no pow(); write a ^ b");
  if (name != "neg" && !contains(known, name))
    fail(where, "unknown function '{}'; {}", name, suggest(name.substr(name.rfind('.') + 1), known));
  const size_t wanted = name == "where" ? 3 : name == "min" || name == "max" || name == "cdiv" ? 2 : 1;
  if (given != wanted)
    fail(where, "{}() got {}; give it {}", name, count_of(static_cast<int64_t>(given), "argument"), wanted);
}

Number result_number(const std::string& name, const std::vector<Node>& args) {
  Number widest = Number::Integer;
  for (size_t i = name == "where" ? 1 : 0; i < args.size(); ++i) widest = std::max(widest, args[i].number);
  if (name == "/" || name == "^" || contains(kRealFunctions, name)) return Number::Real;
  if (contains(kPredicates, name) || contains(kStepFunctions, name)) return std::min(widest, Number::Whole);
  return name == "where" ? std::max(widest, std::min(args[0].number, Number::Whole)) : widest;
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
  const bool steps = node.kind == Node::Kind::Load || node.name == "%" || contains(kPredicates, node.name) ||
                     is_step_function(node.name);
  for (Node& arg : node.args) mark_tight(arg, tight || steps, loose);
}

}  // namespace

bool is_predicate(const std::string& name) { return contains(kPredicates, name); }
bool is_step_function(const std::string& name) { return contains(kStepFunctions, name); }

void mark_tight_nodes(Formula& formula) {
  std::vector<bool> loose;
  for (const FormulaTensor& tensor : formula.tensors)
    loose.push_back(tensor.role == FormulaTensor::Role::Output && kg::is_float(tensor.dtype));
  for (size_t i = formula.statements.size(); i-- > 0;)
    mark_tight(formula.statements[i].value, !loose[formula.statements[i].target], loose);
}

Node integer_node(int64_t value) { return {.integer = value}; }

Node make_call(const std::string& name, std::vector<Node> args, const Location& where) {
  if ((name == "min" || name == "max") && args.size() > 2) {
    // In halves, so that a long list does not nest deeply.
    const auto part = [&](auto first, auto last) {
      return last - first == 1 ? *first : make_call(name, {first, last}, where);
    };
    const auto middle = args.begin() + std::ssize(args) / 2;
    return make_call(name, {part(args.begin(), middle), part(middle, args.end())}, where);
  }
  check_arity(name, args.size(), where);
  const Number number = result_number(name, args);
  if (contains(kStepFunctions, name) && args[0].number != Number::Real) return args[0];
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
  node.args = std::move(args);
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
            .counted = false};
  node.args.push_back(std::move(value));
  return node;
}

}  // namespace kgauge
