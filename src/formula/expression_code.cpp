#include "formula/expression_code.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "formula/operations.h"

namespace kgauge {
namespace {

const std::map<std::string, std::string> kComparisonNames{{"<", "less"},    {"<=", "less_equal"},
                                                          {">", "greater"}, {">=", "greater_equal"},
                                                          {"==", "equal"},  {"!=", "not_equal"}};
// These have the same name for integers and for reals.
const std::map<std::string, std::string> kExactNames{
    {"neg", "negate"}, {"abs", "absolute"}, {"min", "minimum"}, {"max", "maximum"}};

std::string dtype_code(DType type) { return fmt::format("kg::DType({})", static_cast<int>(type)); }

Node is_true(const Node& node) { return make_call("!=", {node, integer_node(0)}, {}); }

}  // namespace

std::string ExpressionCode::word(int64_t value, const std::string& key) {
  const size_t at = key.empty() ? words_.size() : keyed_.try_emplace(key, words_.size()).first->second;
  if (at == words_.size()) words_.push_back(value);
  return fmt::format("p.w[{}]", at);
}

std::string ExpressionCode::real_word(double value, const std::string& key) {
  return fmt::format("kg::from_bits({})", word(std::bit_cast<int64_t>(value), key));
}

std::string ExpressionCode::offset(int tensor, const std::vector<Node>& subscripts, const std::vector<Window>& stored) {
  const Node access{.kind = Node::Kind::Load, .id = tensor, .args = subscripts};
  const Shape& shape = plan_.formula.tensors[tensor].shape;
  std::string code = "0";
  int64_t origin = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    std::string index = value(subscripts[dim]);
    if (subscripts[dim].number != Number::Integer) index = fmt::format("kg::i64({}.v)", index);
    if (!is_in_range(plan_.formula, access, dim)) {
      const Site site{static_cast<uint32_t>(stage_), static_cast<uint32_t>(tensor), static_cast<uint32_t>(dim)};
      index = fmt::format("kg::checked({}, {}, {}U, p.job)", index,
                          word(shape[dim], fmt::format("extent {} {}", tensor, dim)), site.packed());
    }
    code = dim == 0 ? index
                    : fmt::format("({}) * {} + {}", code,
                                  word(stored[dim].count, fmt::format("stored {} {}", tensor, dim)), index);
    origin = origin * stored[dim].count + stored[dim].start;
  }
  if (plan_.formula.tensors[tensor].role != FormulaTensor::Role::Intermediate) return code;
  return fmt::format("{} - {}", code, word(origin, fmt::format("origin {}", tensor)));
}

std::string ExpressionCode::element(int tensor, const std::vector<Node>& subscripts) {
  const std::string address =
      word(static_cast<int64_t>(binding_.addresses.at(tensor)), fmt::format("address {}", tensor));
  return fmt::format("((kg::Bounded*){})[{}]", address,
                     offset(tensor, subscripts, stored_windows(plan_, binding_.tile, stage_defining(plan_, tensor))));
}

std::string ExpressionCode::load(const Node& node) {
  const FormulaTensor& tensor = plan_.formula.tensors[node.id];
  if (tensor.role != FormulaTensor::Role::Input) {
    const std::string stored = element(node.id, node.args);
    return node.number == Number::Integer ? fmt::format("kg::stored_integer({})", stored) : stored;
  }
  std::vector<Window> whole;
  for (const int64_t extent : tensor.shape) whole.push_back({0, extent});
  const std::string address =
      word(static_cast<int64_t>(binding_.addresses.at(node.id)), fmt::format("address {}", node.id));
  const std::string place =
      fmt::format("{}, (const void*){}, {}", dtype_code(tensor.dtype), address, offset(node.id, node.args, whole));
  if (kg::is_integer(tensor.dtype)) return fmt::format("kg::load_integer({})", place);
  const std::string unit = real_word(load_unit(binding_.precision, tensor.dtype), fmt::format("unit {}", node.id));
  if (kg::is_float(tensor.dtype)) {
    return fmt::format("kg::input{}(kg::load({}), {}, {}, r)", tensor.dtype == DType::F16 ? "_f16" : "", place, unit,
                       real_word(binding_.half_step(node.id), fmt::format("half step {}", node.id)));
  }
  return fmt::format("[&] {{ const auto b = kg::load_block({}); return kg::settle(b.value, 2 * {} * b.parts); }}()",
                     place, unit);
}

std::string ExpressionCode::choice(const Node& condition, const Node& yes, const Node& no, Number number) {
  const auto branch = [&](const Node& node) { return number == Number::Integer ? value(node) : bounded(node); };
  const std::string test = value(condition);
  const std::string a = branch(yes);
  const std::string b = branch(no);
  if (condition.number == Number::Integer) return fmt::format("({} ? {} : {})", test, a, b);
  return fmt::format("kg::where({}, [&] {{ return {}; }}, [&] {{ return {}; }})", test, a, b);
}

std::string ExpressionCode::integer_call(const Node& node) {
  static const std::map<std::string, std::string> kNames{
      {"+", "add"}, {"*", "multiply"}, {"//", "floor_divide"}, {"%", "modulo"}};
  Strings args;
  for (const Node& arg : node.args) args.push_back(value(arg));
  if (kComparisonNames.contains(node.name)) return fmt::format("kg::i64({} {} {})", args[0], node.name, args[1]);
  if (node.name == "-") return fmt::format("kg::add({}, kg::negate({}))", args[0], args[1]);
  if (node.name == "power") return fmt::format("kg::power({}, {})", args[0], node.integer);
  if (node.name == "wrapped") return fmt::format("kg::wrap_integer({}, {})", dtype_code(node.dtype), args[0]);
  return fmt::format("kg::{}({})", (kNames.contains(node.name) ? kNames : kExactNames).at(node.name), join(args, ", "));
}

std::string ExpressionCode::bounded_call(const Node& node) {
  Strings args;
  for (const Node& arg : node.args) args.push_back(bounded(arg));
  const std::string& name = node.name;
  if (kComparisonNames.contains(name)) {
    return fmt::format("kg::{}({}, {})", kComparisonNames.at(name), join(args, ", "),
                       node.args[0].extreme || node.args[1].extreme);
  }
  if (kExactNames.contains(name)) return fmt::format("kg::{}({})", kExactNames.at(name), join(args, ", "));
  if (name == "rounded") {
    const kg::FloatFormat format = kg::float_format(node.dtype);
    return fmt::format("kg::rounded({}, {}, {}, {:.17e}, r)", args[0], rounding_unit(format), underflow_loss(format),
                       kg::largest_finite(format));
  }
  if (name == "%") return fmt::format("kg::modulo({}, r, {})", join(args, ", "), rounding(node));
  if (name == "/" && node.integer != 0) return fmt::format("kg::quotient({}, {})", join(args, ", "), rounding(node));
  if (name == "-") args[1] = fmt::format("kg::negate({})", args[1]);
  if (name == "power") args.push_back(std::to_string(node.integer));
  args.push_back(rounding(node));
  if (name == "+" || name == "-") {
    for (const Node& arg : node.args) args.push_back(arg.terms > 0 ? word(arg.terms) : "0");
  }
  static const std::map<std::string, std::string> kNames{{"+", "add"},    {"-", "add"},   {"*", "multiply"},
                                                         {"/", "divide"}, {"^", "power"}, {"power", "power"}};
  return fmt::format("kg::{}({})", kNames.contains(name) ? kNames.at(name) : "fn_" + name, join(args, ", "));
}

std::string ExpressionCode::value(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Constant:
      if (node.number == Number::Integer) return word(node.integer);
      return fmt::format("kg::constant({}, {}, r)", real_word(node.real), real_word(node.carried));
    case Node::Kind::Index: return variable(node.id);
    case Node::Kind::Load: return load(node);
    case Node::Kind::Reduce:
      return fmt::format("[&] {{ {} return sum.finish({}); }}()", accumulate(node, false), rounding(node));
    case Node::Kind::Call: break;
  }
  if (node.name == "where") return choice(node.args[0], node.args[1], node.args[2], node.number);
  if (node.name == "and") return choice(node.args[0], is_true(node.args[1]), integer_node(0), node.number);
  if (node.name == "or") return choice(node.args[0], integer_node(1), is_true(node.args[1]), node.number);
  if (node.name == "not") return choice(node.args[0], integer_node(0), integer_node(1), node.number);
  return node.number == Number::Integer ? integer_call(node) : bounded_call(node);
}

std::string ExpressionCode::bounded(const Node& node) {
  return node.number == Number::Integer ? fmt::format("kg::exact({})", value(node)) : value(node);
}

std::string ExpressionCode::accumulator_type(const Node& reduction) {
  const bool integer = reduction.number == Number::Integer;
  if (reduction.name == "sum") return integer ? "kg::IntegerSum" : reduction.tight ? "kg::TightSum" : "kg::Sum";
  return fmt::format("kg::Extreme<{}, {}>", integer ? "kg::i64" : "kg::Bounded", reduction.name == "max");
}

std::string ExpressionCode::is_lost(const Node& reduction) const {
  return fmt::format("kg::is_lost(p.job, {})", variable(longest_index(plan_.formula, reduction)));
}

std::string ExpressionCode::accumulate(const Node& reduction, bool of_stage) {
  std::string code = accumulator_type(reduction) + " sum; ";
  for (const int id : reduction.over) {
    const bool split = of_stage && id == longest_index(plan_.formula, reduction);
    code += fmt::format("for (kg::i64 {0} = {1}; {0} < {2}; {0} += {3}) ", variable(id), split ? "split" : "0",
                        word(plan_.formula.indices[id].extent), split ? "p.job.splits" : "1");
  }
  if (of_stage) code += fmt::format("if (!{}) ", is_lost(reduction));
  const Node& term = reduction.args[0];
  if (reduction.args.size() == 1) return code + fmt::format("sum.take({});", value(term));
  const Node& condition = reduction.args[1];
  if (condition.number == Number::Integer) {
    const std::string test = value(condition);
    return code + fmt::format("if ({}) sum.take({});", test, value(term));
  }
  const double infinity = std::numeric_limits<double>::infinity();
  const Node nothing{.number = Number::Real,
                     .real = reduction.name == "sum"   ? 0
                             : reduction.name == "max" ? -infinity
                                                       : infinity};
  return code + fmt::format("sum.take({});", choice(condition, term, nothing, reduction.number));
}

}  // namespace kgauge
