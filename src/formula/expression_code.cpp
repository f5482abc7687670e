#include "formula/expression_code.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/operation_table.h"
#include "formula/limits.h"
#include "formula/operations.h"

namespace kgauge {
namespace {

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

std::string ExpressionCode::extent_and_site(int tensor, size_t dim) {
  const Site site{static_cast<uint32_t>(stage_), static_cast<uint32_t>(tensor), static_cast<uint32_t>(dim)};
  return fmt::format("{}, {}U",
                     word(plan_.formula.tensors[tensor].shape[dim], fmt::format("extent {} {}", tensor, dim)),
                     site.packed());
}

std::string ExpressionCode::offset(int tensor, const std::vector<Node>& subscripts, const std::vector<Window>& stored) {
  const Node access{.kind = Node::Kind::Load, .id = tensor, .args = subscripts};
  const Shape& shape = plan_.formula.tensors[tensor].shape;
  std::string code = "0";
  int64_t origin = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    std::string index = value(subscripts[dim]);
    if (subscripts[dim].number != Number::Integer) index = fmt::format("kg::i64({}.v)", index);
    if (!is_in_range(plan_.formula, access, dim))
      index = fmt::format("kg::checked({}, {}, p.job)", index, extent_and_site(tensor, dim));
    if (static_cast<int>(dim) == plan_.formula.tensors[tensor].step_dim) {
      const int64_t ring = stored[dim].count < shape[dim] ? stored[dim].count - 1 : -1;
      index = fmt::format("({} & {})", index, word(ring, fmt::format("ring {}", tensor)));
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
  Strings args;
  for (const Node& arg : node.args) args.push_back(value(arg));
  if (node.name == "-") return fmt::format("kg::add({}, kg::negate({}))", args[0], args[1]);
  if (node.name == "power") return fmt::format("kg::power({}, {})", args[0], node.integer);
  if (node.name == "wrapped") return fmt::format("kg::wrap_integer({}, {})", dtype_code(node.dtype), args[0]);
  const MathOperation& operation = *find_operation(node.name);
  if (operation.kind == MathOperation::Kind::Comparison) {
    const char* type = node.args[0].is_u64 || node.args[1].is_u64 ? "kg::u64" : "kg::i64";
    return fmt::format("kg::i64({0}({1}) {2} {0}({3}))", type, args[0], node.name, args[1]);
  }
  const bool minds_sign = contains(Strings{"min", "max", "abs", "//", "%", ">>"}, node.name);
  return fmt::format("kg::{}{}({})", operation.routine, node.is_u64 && minds_sign ? "_u64" : "", join(args, ", "));
}

std::string ExpressionCode::bounded_call(const Node& node) {
  Strings args;
  for (const Node& arg : node.args) args.push_back(bounded(arg));
  const std::string& name = node.name;
  if (name == "as_real") return args[0];
  if (name == "cast") return fmt::format("kg::cast({}, {})", dtype_code(node.dtype), args[0]);
  const MathOperation* operation = find_operation(name == "power" ? "^" : name);
  const std::string_view routine = operation->routine;
  if (operation->kind == MathOperation::Kind::Comparison)
    return fmt::format("kg::{}({}, {})", routine, join(args, ", "), node.args[0].extreme || node.args[1].extreme);
  if (operation->kind == MathOperation::Kind::Selection) return fmt::format("kg::{}({})", routine, join(args, ", "));
  if (operation->kind == MathOperation::Kind::Bits)
    return fmt::format("kg::on_bits({}, [](kg::i64 a, kg::i64 b) {{ return kg::{}(a, b); }})", join(args, ", "),
                       routine);
  if (name == "rounded") {
    const kg::FloatFormat format = kg::float_format(node.dtype);
    return fmt::format("kg::rounded_to({}, {}, {}, {}, {:.17e}, r)", dtype_code(node.dtype), args[0],
                       rounding_unit(format), underflow_loss(format), kg::largest_finite(format));
  }
  if (name == "%") return fmt::format("kg::modulo({}, r, {})", join(args, ", "), rounding(node));
  if (name == "/" && node.integer != 0) return fmt::format("kg::quotient({}, {})", join(args, ", "), rounding(node));
  if (name == "-") args[1] = fmt::format("kg::negate({})", args[1]);
  if (name == "power") args.push_back(std::to_string(node.integer));
  args.push_back(rounding(node));
  if (name == "+" || name == "-") {
    for (const Node& arg : node.args) args.push_back(arg.terms > 0 ? word(arg.terms) : "0");
  }
  return fmt::format("kg::{}({})", routine, join(args, ", "));
}

std::string ExpressionCode::value(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Constant:
      if (node.number == Number::Integer) return word(node.integer);
      return fmt::format("kg::constant({}, {}, r)", real_word(node.real), real_word(node.carried));
    case Node::Kind::Index: return variable(node.id);
    case Node::Kind::Load: return load(node);
    case Node::Kind::Reduce: return fmt::format("[&] {{ {} return {}; }}()", accumulate(node, false), finish(node));
    default: break;
  }
  if (node.name == "where") return choice(node.args[0], node.args[1], node.args[2], node.number);
  if (node.name == "and") return choice(node.args[0], is_true(node.args[1]), integer_node(0), node.number);
  if (node.name == "or") return choice(node.args[0], integer_node(1), is_true(node.args[1]), node.number);
  if (node.name == "not") return choice(node.args[0], integer_node(0), integer_node(1), node.number);
  return node.number == Number::Integer ? integer_call(node) : bounded_call(node);
}

std::string ExpressionCode::bounded(const Node& node) {
  if (node.number != Number::Integer) return value(node);
  return fmt::format("kg::exact{}({})", node.is_u64 ? "_u64" : "", value(node));
}

std::string ExpressionCode::accumulator_type(const Node& reduction) {
  const bool integer = reduction.number == Number::Integer;
  if (reduction.name.starts_with("arg")) return "kg::ArgExtreme";
  if (reduction.name == "prod") return integer ? "kg::IntegerProduct" : "kg::Product";
  if (reduction.name == "sum") return integer ? "kg::IntegerSum" : reduction.tight ? "kg::TightSum" : "kg::Sum";
  return fmt::format("kg::Extreme<{}, {}>", integer ? "kg::i64" : "kg::Bounded", reduction.name == "max");
}

std::string ExpressionCode::is_lost(const Node& reduction) const {
  return fmt::format("kg::is_lost(p.job, {})", variable(longest_index(plan_.formula, reduction)));
}

std::string ExpressionCode::sort_key(const Node& term, bool descending) {
  const std::string code = term.is_u64 ? fmt::format("kg::flipped({})", value(term)) : value(term);
  return fmt::format("kg::sort_key({}, {})", code, descending);
}

std::string ExpressionCode::finish(const Node& reduction) {
  return fmt::format("{}(sum.finish({}))", reduction.extreme && reduction.is_u64 ? "kg::flipped" : "",
                     rounding(reduction));
}

std::string ExpressionCode::take(const Node& reduction) {
  const std::string& name = reduction.name;
  Node term = reduction.args[0];
  std::string test;
  if (reduction.args.size() > 1 && reduction.args[1].number == Number::Integer) {
    test = fmt::format("if ({}) ", value(reduction.args[1]));
  } else if (reduction.args.size() > 1) {
    const double infinity = std::numeric_limits<double>::infinity();
    const double nothing = name == "sum" ? 0 : name == "prod" ? 1 : name.ends_with("max") ? -infinity : infinity;
    term = make_call("where", {reduction.args[1], term, real_node(nothing)}, {});
  }
  if (name.starts_with("arg")) {
    // The least is the largest of the negated terms, so that a NaN wins here too.
    const bool negates = name == "argmin" && term.number != Number::Integer;
    const std::string key = sort_key(negates ? make_call("neg", {term}, {}) : term, name == "argmax" || negates);
    return fmt::format("{}sum.take({{{}, {}}});", test, key, variable(reduction.over[0]));
  }
  return fmt::format("{}sum.take({}({}));", test, reduction.extreme && reduction.is_u64 ? "kg::flipped" : "",
                     value(term));
}

std::string ExpressionCode::accumulate(const Node& reduction, bool of_stage) {
  std::string code = accumulator_type(reduction) + " sum; ";
  for (const int id : reduction.over) {
    const Limits limits = limits_of(reduction, id);
    std::string first = "0", end = word(plan_.formula.indices[id].extent);
    for (const Node& limit : limits.end) end = fmt::format("kg::smaller<kg::i64>({}, {})", end, value(limit));
    for (const Node& limit : limits.first) first = fmt::format("kg::larger<kg::i64>({}, {})", first, value(limit));
    const bool split = of_stage && id == longest_index(plan_.formula, reduction);
    code += fmt::format(
        "for (kg::i64 {0}_end = {2}, {0} = kg::smaller<kg::i64>({1}, {0}_end){3}; {0} < {0}_end; {0} += {4}) ",
        variable(id), first, end, split ? " + split" : "", split ? "p.job.splits" : "1");
  }
  if (of_stage) code += fmt::format("if (!{}) ", is_lost(reduction));
  return code + take(reduction);
}

}  // namespace kgauge
