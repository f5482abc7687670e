#include "spec/arguments.h"

#include <algorithm>
#include <array>
#include <bit>

#include "spec/tensor_map.h"
#include "spec/tensors.h"

namespace kgauge {
namespace {

// Metal has 31 buffer slots, and a CUDA kernel's parameters end at 4 KiB.
constexpr int64_t kMostSlots = 512;

Argument scalar_argument(const Point& point, const Item& item, const Expr& call, DType type, bool is_unsigned) {
  Argument argument{.kind = Argument::Kind::Scalar, .label = item.text(), .dtype = type};
  std::array<unsigned char, sizeof(argument.bits)> bytes{};
  if (kg::is_float(type)) {
    const double value = evaluate_number(call.args[0], point.scope, item.where);
    if (!can_hold(type, value))
      fail(item.where, "{} comes to {}, which does not fit {}; pass it as f64(..)", item.text(), value, call.name);
    kg::store(type, bytes.data(), 0, value);
  } else {
    const int64_t value = evaluate_integer(call.args[0], point.scope, item.where);
    const bool fits =
        !is_unsigned ? kg::wrap_integer(type, value) == value : value >= 0 && (type == DType::I64 || value <= 0xFFFF);
    if (type != DType::Bool && !fits) {
      fail(item.where, "{} comes to {}, which does not fit {}; pass it as i64(..)", item.text(), value, call.name);
    }
    kg::store_integer(type, bytes.data(), 0, value);
  }
  argument.bits = std::bit_cast<uint64_t>(bytes);
  return argument;
}

// "x", or "x + 2 * n" for the address of that element. Nothing if the text does not start with a tensor.
std::optional<Argument> tensor_argument(const Point& point, const Item& item, Expr expr,
                                        const std::vector<Tensor>& tensors) {
  Expr* first = &expr;
  while (first->kind == Expr::Kind::Call && (first->name == "+" || first->name == "-")) first = first->args.data();
  const int place = first->kind == Expr::Kind::Name ? find_tensor(tensors, first->name) : -1;
  if (place < 0) return std::nullopt;
  const Tensor& tensor = tensors[place];
  const DType type = tensor.declared_type();
  Argument argument{Argument::Kind::Tensor, first == &expr ? tensor.name : item.text(), type, place};
  *first = {.kind = Expr::Kind::Integer};
  const int64_t offset = evaluate_integer(expr, point.scope, item.where);
  const int64_t elements = element_count(tensor.shape) / (tensor.complex ? 2 : 1);
  if (offset != 0 && (offset < 0 || offset >= elements || offset % block_values(type) != 0)) {
    fail(item.where, "'{}' comes to element {} of {}; keep it between 0 and {}{}", item.text(), offset, tensor.name,
         elements - 1, block_values(type) > 1 ? ", at the start of a block" : "");
  }
  argument.offset_bytes = offset / block_values(type) * block_bytes(type);
  return argument;
}

// A dtype or a text stays its label, which is its name in the scope.
Argument untyped_argument(const Value& value, const std::string& label) {
  Argument argument{.kind = Argument::Kind::Scalar, .label = label, .dtype = DType::Bool};
  if (const auto* flag = std::get_if<bool>(&value)) argument.bits = *flag ? 1 : 0;
  if (const auto* whole = std::get_if<int64_t>(&value))
    std::tie(argument.dtype, argument.bits) = std::pair{DType::I64, static_cast<uint64_t>(*whole)};
  if (const auto* real = std::get_if<double>(&value))
    std::tie(argument.dtype, argument.bits) = std::pair{DType::F64, std::bit_cast<uint64_t>(*real)};
  return argument;
}

// Python's numbers need no type.
Argument read_argument(const Point& point, const Item& item, const std::vector<Tensor>& tensors, bool python = false) {
  if (const Item* mapped = item.is_table() ? item.find("tma") : nullptr)
    return read_tensor_map(point, item, read_argument(point, *mapped, tensors), tensors);
  if (item.is_table()) {
    item.allow({"struct", "value", "slot", "tma"}, "an argument");
    const Item* fields = item.find("struct");
    if (fields == nullptr) return read_argument(point, item.require("value", "{ value = \"x\", slot = 4 }"), tensors);
    if (item.find("value") != nullptr) fail(item.where, "this argument has both `struct` and `value`; keep one");
    Argument argument{.kind = Argument::Kind::Struct, .label = "struct"};
    for (const Item* field : fields->elements()) argument.members.push_back(read_plain_value(point, *field, tensors));
    if (argument.members.empty())
      fail(item.where, "this struct is empty; list its fields, as in {{ struct = [\"x\", \"i32(n)\"] }}");
    return argument;
  }
  if (python && item.kind == Item::Kind::Scalar && !item.is_text()) return untyped_argument(item.value, "");
  if (!item.is_text())
    fail(item.where, "an argument needs a type; write it as a string, such as \"i32(4)\" or \"f32(0.5)\"");
  const Expr expr = parse_expression(point.substitute(item.expression_text(), item.where, Point::Into::Expression),
                                     item.text_where());
  if (std::optional<Argument> tensor = tensor_argument(point, item, expr, tensors)) return std::move(*tensor);
  if (expr.kind == Expr::Kind::Name) {
    if (expr.name == "stream" || expr.name == "null")
      return {expr.name == "null" ? Argument::Kind::Null : Argument::Kind::Stream, expr.name};
    if (find_value(point.scope, expr.name) == nullptr)
      fail(item.where, "the argument '{}' is not a tensor; {}", expr.name, suggest(expr.name, tensor_names(tensors)));
  }
  if (expr.kind == Expr::Kind::Call && expr.args.size() == 1) {
    if (expr.name == "local") {
      const int64_t size_bytes = evaluate_integer(expr.args[0], point.scope, item.where);
      if (size_bytes < 1) fail(item.where, "{} comes to {} bytes; ask for at least 1", item.text(), size_bytes);
      return {.kind = Argument::Kind::Local, .label = item.text(), .bits = static_cast<uint64_t>(size_bytes)};
    }
    // An axis that holds a dtype may type a scalar too: T(alpha).
    const Value* axis = find_value(point.scope, expr.name);
    const std::string name = axis != nullptr ? format_value(*axis) : lower_case(expr.name);
    const bool is_u64 = contains(Strings{"u64", "uint64", "uint64_t", "ulong", "size_t"}, name);
    const bool is_u16 = contains(Strings{"u16", "uint16", "uint16_t", "ushort"}, name);
    const std::optional<DType> type = is_u64 ? DType::I64 : is_u16 ? DType::I16 : parse_dtype(name);
    if (type && is_scalar_type(*type)) return scalar_argument(point, item, expr, *type, is_u64 || is_u16);
  }
  if (python) {
    const Value value = evaluate(expr, point.scope, item.where);
    const bool is_number = !std::holds_alternative<DType>(value) && !std::holds_alternative<std::string>(value);
    if (is_number || expr.kind == Expr::Kind::Name) return untyped_argument(value, is_number ? "" : expr.name);
    fail(item.where, "the argument '{}' is no number; give it a name under `let`, and pass that", item.text());
  }
  fail(item.where, "the argument '{0}' has no type; write i32({0}), or use u32, i64, u64, f32, f64 or bool",
       item.text());
}

}  // namespace

Argument read_plain_value(const Point& point, const Item& item, const std::vector<Tensor>& tensors) {
  Argument value = read_argument(point, item, tensors);
  if (value.kind == Argument::Kind::Local || value.kind == Argument::Kind::TensorMap ||
      (item.is_table() && item.find("slot") != nullptr))
    fail(item.where,
         "a struct's field or a constant has no slot, and cannot be local(..) or a tensor map; list it in `args` "
         "itself");
  return value;
}

std::vector<Argument> read_python_arguments(const Point& point, const Item& list, const std::vector<Tensor>& tensors) {
  std::vector<Argument> arguments;
  for (const Item* item : list.elements()) {
    Argument& argument = arguments.emplace_back(read_argument(point, *item, tensors, true));
    if (item->is_table() ||
        !contains(std::array{Argument::Kind::Tensor, Argument::Kind::Scalar, Argument::Kind::Null}, argument.kind))
      fail(item->where, "a Python function takes tensors, numbers, axes and null; leave this argument out");
  }
  return arguments;
}

std::vector<Argument> read_arguments(const Point& point, const Item& list, const std::vector<Tensor>& tensors) {
  std::vector<Argument> arguments;
  std::array<int64_t, 2> next_slots{};
  for (const Item* item : list.elements()) {
    Argument argument = read_argument(point, *item, tensors);
    const auto table_of = [&](const Argument& a) { return point.backend.has_slots && a.kind == Argument::Kind::Local; };
    int64_t& slot = next_slots.at(table_of(argument) ? 1 : 0);
    if (const Item* chosen = item->is_table() ? item->find("slot") : nullptr) slot = chosen->integer(point.scope);
    const bool taken = std::any_of(arguments.begin(), arguments.end(), [&](const Argument& other) {
      return other.slot == slot && table_of(other) == table_of(argument);
    });
    if (slot < 0 || slot >= kMostSlots || taken)
      fail(item->where, "slot {} cannot be used; give each argument a slot of its own, from 0 to {}", slot,
           kMostSlots - 1);
    arguments.push_back(std::move(argument));
    arguments.back().slot = static_cast<int>(slot++);
  }
  if (point.backend.has_slots) return arguments;
  // Where arguments go by position, a gap is a null pointer.
  std::vector<Argument> by_position;
  for (Argument& argument : arguments) {
    while (by_position.size() <= static_cast<size_t>(argument.slot))
      by_position.push_back({.label = "null", .slot = static_cast<int>(by_position.size())});
    by_position[argument.slot] = std::move(argument);
  }
  return by_position;
}

}  // namespace kgauge
