#include "spec/launches.h"

#include <algorithm>
#include <array>
#include <bit>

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

Argument read_argument(const Point& point, const Item& item, const std::vector<Tensor>& tensors);

// A struct's field or a constant: bytes, with no binding of their own.
Argument read_plain_value(const Point& point, const Item& item, const std::vector<Tensor>& tensors) {
  Argument value = read_argument(point, item, tensors);
  if (value.kind == Argument::Kind::Local || (item.is_table() && item.find("slot") != nullptr))
    fail(item.where, "a struct's field or a constant has no slot and cannot be local(..); list it in `args` itself");
  return value;
}

Argument read_argument(const Point& point, const Item& item, const std::vector<Tensor>& tensors) {
  if (item.is_table()) {
    item.allow({"struct", "value", "slot"}, "an argument");
    const Item* fields = item.find("struct");
    if (fields == nullptr) return read_argument(point, item.require("value", "{ value = \"x\", slot = 4 }"), tensors);
    if (item.find("value") != nullptr) fail(item.where, "this argument has both `struct` and `value`; keep one");
    Argument argument{.kind = Argument::Kind::Struct, .label = "struct"};
    for (const Item* field : fields->elements()) argument.members.push_back(read_plain_value(point, *field, tensors));
    if (argument.members.empty())
      fail(item.where, "this struct is empty; list its fields, as in {{ struct = [\"x\", \"i32(n)\"] }}");
    return argument;
  }
  if (!item.is_text())
    fail(item.where, "an argument needs a type; write it as a string, such as \"i32(4)\" or \"f32(0.5)\"");
  const Expr expr = parse_expression(point.substitute(item.expression_text(), item.where, Point::Into::Expression),
                                     item.text_where());
  if (expr.kind == Expr::Kind::Name) {
    if (const int place = find_tensor(tensors, expr.name); place >= 0)
      return {Argument::Kind::Tensor, expr.name, tensors[place].dtype, place};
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
    if (type && !kg::is_block(*type)) return scalar_argument(point, item, expr, *type, is_u64 || is_u16);
  }
  fail(item.where, "the argument '{0}' has no type; write i32({0}), or use u32, i64, u64, f32, f64 or bool",
       item.text());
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

Shape read_extents(const Point& point, const Item& list) {
  constexpr int64_t kLargest = (int64_t{1} << 31) - 1;
  Shape extents;
  for (const Item* item : list.elements()) {
    extents.push_back(item->integer(point.scope));
    if (extents.back() < 1 || extents.back() > kLargest) {
      fail(item->where, "`{}` comes to {} here; keep it between 1 and {}, and round up with cdiv(a, b)", list.key,
           extents.back(), kLargest);
    }
  }
  if (extents.empty() || extents.size() > 3)
    fail(list.where, "`{}` has {} dimensions; give it 1, 2 or 3", list.key, extents.size());
  if (approximate_elements(extents) > 0x1p62)
    fail(list.where, "`{}` comes to {}, which no device can launch; make it smaller", list.key, format_shape(extents));
  return extents;
}

Launch read_launch(const Point& point, const Item& step, const std::vector<Tensor>& tensors) {
  const Item& entry = step.require("entry", "entry = \"my_function\"");
  Launch launch{.entry = std::string(trim(point.text(entry))),
                .entry_where = entry.where,
                .arguments_where = entry.where,
                .grid_where = entry.where};
  if (launch.entry.empty() || has_text(launch.entry, "\n"))
    fail(entry.where, "`entry` must be one function's name; write entry = \"my_kernel\"");
  if (const Item* arguments = step.find("args")) {
    launch.arguments = read_arguments(point, *arguments, tensors);
    launch.arguments_where = arguments->where;
  }
  if (const Item* grid = step.find("grid")) {
    launch.grid = read_extents(point, *grid);
    launch.block = read_extents(point, *step.find("block"));
    launch.grid_where = grid->where;
  }
  if (const Item* shared = step.find("shared")) {
    launch.shared_bytes = shared->integer(point.scope);
    if (launch.shared_bytes < 0)
      fail(shared->where, "`shared` comes to {} bytes; make it 0 or more", launch.shared_bytes);
  }
  return launch;
}

Strings read_strings(const Point& point, const Item& step, const char* key) {
  Strings words;
  if (const Item* list = step.find(key)) {
    if (!list->is_list()) fail(list->where, "`{0}` must be a list of strings; write {0} = [\"..\", \"..\"]", key);
    for (const Item& item : list->items) words.push_back(point.text(item));
  }
  return words;
}

// Folders given by -I join `include`, which compilers reach through plain links.
void read_options(const Point& point, const Item& step, Code& code) {
  Strings folders = read_strings(point, step, "include");
  const Strings flags = read_strings(point, step, "flags");
  for (size_t i = 0; i < flags.size(); ++i) {
    if ((flags[i] == "-I" || flags[i] == "-isystem" || flags[i] == "-iquote") && i + 1 < flags.size()) {
      folders.push_back(flags[++i]);
    } else {
      (flags[i].starts_with("-I") ? folders : code.flags)
          .push_back(flags[i].substr(flags[i].starts_with("-I") ? 2 : 0));
    }
  }
  for (const std::string& folder : folders) code.include.push_back(point.path(folder));
  code.link = read_strings(point, step, "link");
  if (const Item* prelude = step.find("prelude")) {
    code.prelude = point.substitute(prelude->text(), prelude->where, Point::Into::Code);
    code.prelude_where = prelude->text_where();
  }
}

std::string macro_value(const Point& point, const std::string& name, const Location& where) {
  // In C, `#if true` is false.
  if (const auto* flag = std::get_if<bool>(find_value(point.scope, name))) return *flag ? "1" : "0";
  return point.substitute("{" + name + "}", where);
}

bool builds_alike(const Code& a, const Code& b) {
  return a.source == b.source && a.prelude == b.prelude && a.flags == b.flags && a.include == b.include &&
         a.link == b.link && a.on_host() == b.on_host();
}

}  // namespace

Code read_code(const Point& point, const Item& step, const std::vector<Tensor>& tensors) {
  const Item& source = step.require("source", "source = \"kernel.cu\"");
  Code code{.source = point.existing_file(point.text(source), source.where),
            .folder = point.spec.folder,
            .launches = {read_launch(point, step, tensors)},
            .where = source.where};
  read_options(point, step, code);
  return code;
}

void read_steps(const Point& point, const KernelSpec& kernel, const std::vector<Tensor>& tensors,
                Implementation& implementation) {
  for (const Item& entry : entries_of(kernel.item, "constants")) {
    if (!can_name_constant(point.backend, entry.key))
      fail(entry.where, "'{}' cannot name a constant; use the symbol's name in the source", entry.key);
    implementation.constants.push_back({entry.key, read_plain_value(point, entry, tensors), entry.where});
  }
  for (const Item& step : kernel.steps) {
    Code code = read_code(point, step, tensors);
    for (const std::string& name : kernel.defines)
      code.defines.emplace_back(name, macro_value(point, name, step.where));
    for (const Constant& constant : implementation.constants) code.constants.push_back(constant.name);
    auto same = std::find_if(implementation.codes.begin(), implementation.codes.end(),
                             [&](const Code& other) { return builds_alike(code, other); });
    if (same != implementation.codes.end()) {
      same->launches.push_back(code.launches[0]);
    } else {
      same = implementation.codes.insert(same, std::move(code));
    }
    implementation.steps.push_back(
        {static_cast<int>(same - implementation.codes.begin()), static_cast<int>(same->launches.size()) - 1});
  }
}

}  // namespace kgauge
