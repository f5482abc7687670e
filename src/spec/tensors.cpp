#include "spec/tensors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/tensor_file.h"

namespace kgauge {
namespace {

const Item& type_item(const Item& entry) {
  return entry.is_table() ? entry.require("type", "type = \"f32[n]\"") : entry;
}

Tensor declared_tensor(const Point& point, const Item& entry) {
  if (!is_identifier(entry.key) || entry.key == "stream" || entry.key == "null") {
    fail(entry.where, "'{}' cannot name a tensor; use letters, digits and _, and neither stream nor null", entry.key);
  }
  const Item& type = type_item(entry);
  const Expr expr = parse_expression(type.expression_text(), type.text_where());
  if (expr.kind != Expr::Kind::Index)
    fail(type.where,
         "'{}' is not a tensor's type; write a dtype and a shape, as in \"f32[rows, d]\", or \"f32[]\" for one value",
         type.text());
  Tensor tensor{.name = entry.key,
                .dtype = evaluate_dtype({.kind = Expr::Kind::Name, .name = expr.name, .line = expr.line}, point.scope,
                                        type.where),
                .where = entry.where};
  if (expr.args.size() > kMaxRank)
    fail(type.where, "'{}' has {} dimensions, and the limit is {}; merge some", tensor.name, expr.args.size(),
         kMaxRank);
  for (const Expr& extent : expr.args) {
    tensor.shape.push_back(evaluate_integer(extent, point.scope, type.where));
    if (tensor.shape.back() < 1)
      fail(type.where, "dimension {} of '{}' comes to {}; make it at least 1", tensor.shape.size() - 1, tensor.name,
           tensor.shape.back());
  }
  if (const int64_t values = block_values(tensor.dtype);
      values > 1 && (tensor.shape.empty() || tensor.shape.back() % values != 0)) {
    fail(type.where,
         "'{0}' has the shape {1}, but {2} comes in blocks of {3}; make the last dimension a multiple of {3}",
         tensor.name, format_shape(tensor.shape), dtype_name(tensor.dtype), values);
  }
  return tensor;
}

Fill integers_fill(double low, double high) {
  return {Fill::Kind::Integers, low, high, fmt::format("integers({}, {})", low, high)};
}

// normal(0, 1) would round to a handful of integers, so those get a range of their own.
Fill default_fill(DType type) {
  if (kg::is_block(type)) return {.text = "random blocks"};
  if (kg::is_float(type)) return {};
  if (block_bytes(type) == 1)
    return integers_fill(static_cast<double>(kg::lowest_integer(type)),
                         static_cast<double>(kg::highest_integer(type) + 1));
  return integers_fill(type == DType::U32 ? 0 : -100, 100);
}

// Any ending of letters counts, so that the reader can say what is wrong with a .pt or an .npz.
bool names_a_file(const Point& point, const std::string& text) {
  const std::string ending = lower_case(Path(trim(text)).extension().string());
  return (!ending.empty() && is_file(point.path(text))) || has_text(lower_case(text), ".safetensors:") ||
         (ending.size() > 2 && ending.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) == std::string::npos);
}

void check_fill(const Fill& fill, const Tensor& tensor) {
  const bool ranged = fill.kind == Fill::Kind::Uniform || fill.kind == Fill::Kind::Integers;
  if (fill.is_random() &&
      (!std::isfinite(fill.a) || !std::isfinite(fill.b) || (ranged ? fill.a >= fill.b : fill.b <= 0))) {
    fail(fill.where, "'{}' has no spread; give {}", fill.text,
         ranged ? "a lower limit below the upper, which is excluded" : "a deviation above 0");
  }
  if (kg::is_block(tensor.dtype))
    fail(fill.where, "{} is filled with random blocks, or from a file of bytes; remove this fill",
         dtype_name(tensor.dtype));
  if (fill.kind == Fill::Kind::Constant && !can_hold(tensor.dtype, fill.a))
    fail(fill.where, "{} does not fit {}; give a value that it can hold", fill.text, dtype_name(tensor.dtype));
  if (fill.kind != Fill::Kind::Integers) return;
  constexpr double kLargestExact = 0x1p53;
  const bool integer = kg::is_integer(tensor.dtype);
  const double low =
      integer ? std::max(static_cast<double>(kg::lowest_integer(tensor.dtype)), -kLargestExact) : -kLargestExact;
  const double high =
      integer ? std::min(static_cast<double>(kg::highest_integer(tensor.dtype)) + 1, kLargestExact) : kLargestExact;
  if (fill.a != std::floor(fill.a) || fill.b != std::floor(fill.b) || fill.a < low || fill.b > high) {
    fail(fill.where, "'{}' does not fit {}; give whole limits within integers({}, {})", fill.text,
         dtype_name(tensor.dtype), low, high);
  }
}

Fill read_fill(const Point& point, const Item& item, const Tensor& tensor) {
  if (item.is_text() && names_a_file(point, item.text())) return read_file_fill(point, item, tensor);
  const Expr expr = item.expression();
  const std::string name = lower_case(expr.name);
  Fill fill{.where = item.where};
  if (name == "normal" || name == "uniform" || name == "integers") {
    if (kg::is_block(tensor.dtype) && name == "normal" && expr.args.empty()) return default_fill(tensor.dtype);
    if (expr.args.size() != 2 && (!expr.args.empty() || name == "integers")) {
      fail(item.where, "{0} takes two numbers; write {0}({1})", name, name == "normal" ? "mean, sd" : "lo, hi");
    }
    fill.kind = name == "normal" ? Fill::Kind::Normal : name == "uniform" ? Fill::Kind::Uniform : Fill::Kind::Integers;
    if (!expr.args.empty()) {
      fill.a = evaluate_number(expr.args[0], point.scope, item.where);
      fill.b = evaluate_number(expr.args[1], point.scope, item.where);
    }
    fill.text = fmt::format("{}({}, {})", name, fill.a, fill.b);
  } else if (name == "zeros" || name == "ones") {
    fill = {.kind = Fill::Kind::Constant, .a = name == "ones" ? 1.0 : 0.0, .text = name, .where = item.where};
  } else if (is_identifier(name) && !is_function(expr.name) && !built_in_value(expr.name) &&
             find_value(point.scope, expr.name) == nullptr) {
    fail(item.where, "unknown fill '{}'; {}", expr.name,
         suggest(name, {"normal", "uniform", "integers", "zeros", "ones", "FILE.npy", "FILE.safetensors"}));
  } else {
    fill = {.kind = Fill::Kind::Constant,
            .a = item.number(point.scope),
            .text = fmt::format("{}", item.number(point.scope)),
            .where = item.where};
  }
  check_fill(fill, tensor);
  return fill;
}

void read_fills(const Point& point, const Item& entry, Tensor& tensor) {
  const Item* given = entry.is_table() ? entry.find(tensor.input ? "fill" : "init") : nullptr;
  if (given == nullptr) {
    if (tensor.input) tensor.fills.emplace_back(default_fill(tensor.dtype)).named = false;
    return;
  }
  for (const Item* item : given->elements()) tensor.fills.push_back(read_fill(point, *item, tensor));
  if (tensor.fills.empty()) fail(given->where, "`{}` is an empty list; give it a fill, or remove it", given->key);
  if (!tensor.input && (tensor.fills.size() > 1 || tensor.fills[0].kind != Fill::Kind::Constant)) {
    fail(given->where,
         "`init` takes \"zeros\", \"ones\" or a number; to start from other data, list '{}' under [inputs] too",
         tensor.name);
  }
}

void read_layout(const Point& point, const Item& entry, std::vector<Tensor>& tensors) {
  const int place = find_tensor(tensors, entry.key);
  if (place < 0)
    fail(entry.where, "`layout` names '{}', which is not a tensor; {}", entry.key,
         suggest(entry.key, tensor_names(tensors)));
  Tensor& tensor = tensors[place];
  Shape order;
  for (const Item* dim : entry.elements()) order.push_back(dim->integer(point.scope));
  Shape row_major(tensor.shape.size());
  std::iota(row_major.begin(), row_major.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), row_major.begin(), row_major.end())) {
    fail(entry.where, "the layout {} does not fit '{}'; list each of its dimensions {} once, slowest first",
         format_shape(order), tensor.name, format_shape(row_major));
  }
  if (kg::is_block(tensor.dtype) && order.back() != row_major.back())
    fail(entry.where, "the blocks of '{}' run along its last dimension; keep that one last", tensor.name);
  if (order != row_major) tensor.layout.assign(order.begin(), order.end());
}

}  // namespace

std::vector<Tensor> read_tensors(const Point& point, const Item& kernel, const DeviceInfo& device) {
  std::vector<Tensor> tensors;
  std::vector<const Item*> entries;
  for (const std::string_view table : {"inputs", "outputs", "scratch"}) {
    for (const Item& entry : entries_of(table == "scratch" ? kernel : point.spec.root, table)) {
      Tensor tensor = declared_tensor(point, entry);
      tensor.input = table == "inputs";
      tensor.output = table == "outputs";
      if (tensor.output && kg::is_block(tensor.dtype))
        fail(entry.where, "{} can only be an input; declare the output as u8 bytes", dtype_name(tensor.dtype));
      const int same = find_tensor(tensors, tensor.name);
      if (same < 0) {
        tensors.push_back(std::move(tensor));
        entries.push_back(&entry);
        continue;
      }
      if (!tensor.output) fail(entry.where, "'{}' is already a tensor; give the scratch another name", tensor.name);
      if (tensor.dtype != tensors[same].dtype || tensor.shape != tensors[same].shape ||
          (entry.is_table() && entry.find("init") != nullptr)) {
        fail(entry.where, "'{}' is also an input, so it is updated in place; give it the same type here, and no `init`",
             tensor.name);
      }
      tensors[same].output = true;
    }
  }
  check_fits(tensors, device);
  for (size_t i = 0; i < tensors.size(); ++i) read_fills(point, *entries[i], tensors[i]);
  for (const Item& entry : entries_of(kernel, "layout")) read_layout(point, entry, tensors);
  return tensors;
}

Fill parse_fill(const std::string& text, const Tensor& tensor, const Location& where) {
  const Spec spec{.folder = std::filesystem::current_path()};
  return read_fill({spec, *find_backend("cpu")}, scalar_item("fill", text, where), tensor);
}

Fill read_file_fill(const Point& point, const Item& item, const Tensor& tensor) {
  const std::string text = point.text(item);
  const size_t ending = lower_case(text).rfind(".safetensors:");
  const size_t colon = ending == std::string::npos ? text.size() : text.find(':', ending);
  Fill fill{.kind = Fill::Kind::File,
            .text = text,
            .path = point.existing_file(text.substr(0, colon), item.where),
            .name = text.substr(std::min(colon + 1, text.size())),
            .where = item.where};
  const HostTensor file = blame(item.where, [&] { return read_tensor_header(tensor_source(fill, tensor)); });
  Shape wanted = tensor.shape;
  if (kg::is_block(tensor.dtype)) wanted.back() = size_bytes(tensor.dtype, {wanted.back()});
  const bool fits = kg::is_block(tensor.dtype)
                        ? block_bytes(file.dtype) == 1 && element_count(file.shape) == element_count(wanted)
                        : file.shape == wanted;
  if (!fits) {
    fail(item.where, "'{}' holds {}{}, and '{}' needs {}{}; correct the axes, or name another file",
         display_path(fill.path), dtype_name(file.dtype), format_shape(file.shape), tensor.name,
         kg::is_block(tensor.dtype) ? "u8" : "the shape ", format_shape(wanted));
  }
  return fill;
}

bool can_hold(DType type, double value) {
  if (kg::is_integer(type)) {
    return value == std::floor(value) && value >= static_cast<double>(kg::lowest_integer(type)) &&
           value < static_cast<double>(kg::highest_integer(type)) + 1;
  }
  std::array<unsigned char, sizeof(double)> bytes{};
  kg::store(type, bytes.data(), 0, value);
  return !std::isfinite(value) || std::isfinite(kg::load(type, bytes.data(), 0));
}

int find_tensor(const std::vector<Tensor>& tensors, std::string_view name) {
  const auto found =
      std::find_if(tensors.begin(), tensors.end(), [&](const Tensor& tensor) { return tensor.name == name; });
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

Strings tensor_names(const std::vector<Tensor>& tensors) {
  Strings names;
  for (const Tensor& tensor : tensors) names.push_back(tensor.name);
  return names;
}

}  // namespace kgauge
