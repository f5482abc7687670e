#include "spec/fills.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/tensor_file.h"

namespace kgauge {
namespace {

Fill integers_fill(double low, double high) {
  return {Fill::Kind::Integers, low, high, fmt::format("integers({}, {})", low, high)};
}

// normal(0, 1) would round to a handful of integers, so those get a range of their own.
Fill default_fill(DType type) {
  if (kg::is_block(type)) return {.text = "random blocks"};
  if (type == DType::E8M0) return {Fill::Kind::Uniform, 0.125, 4, "uniform(0.125, 4)"};
  // Its sixteen values reach from -6 to 6.
  if (type == DType::F4E2M1) return {Fill::Kind::Normal, 0, 3, "normal(0, 3)"};
  if (kg::is_float(type)) return {};
  if (block_bytes(type) == 1)
    return integers_fill(static_cast<double>(kg::lowest_integer(type)),
                         static_cast<double>(kg::highest_integer(type) + 1));
  return integers_fill(kg::is_signed(type) ? -100 : 0, 100);
}

// Any ending of letters counts, so that the reader can say what is wrong with a .pt or an .npz.
bool names_a_file(const Point& point, const std::string& text) {
  const std::string ending = lower_case(Path(trim(text)).extension().string());
  return (!ending.empty() && is_file(point.path(text))) || has_text(lower_case(text), ".safetensors:") ||
         (ending.size() > 2 && ending.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) == std::string::npos);
}

void check_fill(const Fill& fill, const Tensor& tensor) {
  const bool ranged = fill.kind == Fill::Kind::Uniform || fill.kind == Fill::Kind::Integers;
  if (fill.is_drawn() &&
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

// Whole numbers up to here are exact in the dtype, and in a fill's double.
double largest_whole(DType type) {
  if (kg::is_integer(type)) return std::min(static_cast<double>(kg::highest_integer(type)), 0x1p52);
  return std::min(kg::power_of_two(kg::float_format(type).mantissa_bits + 1),
                  kg::largest_finite(kg::float_format(type)));
}

Fill permutation_fill(const Point& point, const Item& item, const Expr& expr, const Tensor& tensor) {
  const int64_t row = tensor.shape.empty() ? 1 : tensor.shape.back();
  const int64_t limit =
      expr.args.empty() ? element_count(tensor.shape) : evaluate_integer(expr.args[0], point.scope, item.where);
  if (expr.args.size() > 1 || limit < row)
    fail(item.where,
         "a row of '{}' holds {} distinct values; write permutation, or permutation(n) with n of {} or more",
         tensor.name, row, row);
  if (static_cast<double>(limit - 1) > largest_whole(tensor.dtype))
    fail(item.where, "a permutation of {} values does not fit {}; give '{}' a wider type", limit,
         dtype_name(tensor.dtype), tensor.name);
  return {.kind = Fill::Kind::Permutation,
          .b = static_cast<double>(limit),
          .text = fmt::format("permutation({})", limit),
          .where = item.where};
}

Fill offsets_fill(const Point& point, const Item& item, const Expr& expr, const Tensor& tensor) {
  if (expr.args.empty() || expr.args.size() > 2)
    fail(item.where,
         "offsets takes their total, and may take the least length; write offsets(total) or offsets(total, 1)");
  const int64_t total = evaluate_integer(expr.args[0], point.scope, item.where);
  const int64_t least = expr.args.size() > 1 ? evaluate_integer(expr.args[1], point.scope, item.where) : 0;
  const int64_t segments = tensor.shape.empty() ? 0 : tensor.shape.back() - 1;
  if (segments < 1)
    fail(item.where, "'{}' has no room for both 0 and {}; give it one more element than there are rows", tensor.name,
         total);
  if (least < 0 || total < 0 || least > total / segments)
    fail(item.where,
         "{} of at least {} do not fit in a total of {}; give a larger total, or a least length of 0 or more that fits",
         count_of(segments, "row"), least, total);
  if (static_cast<double>(total) > largest_whole(tensor.dtype))
    fail(item.where, "offsets up to {} do not fit {}; give '{}' a wider type", total, dtype_name(tensor.dtype),
         tensor.name);
  return {.kind = Fill::Kind::Offsets,
          .a = static_cast<double>(least),
          .b = static_cast<double>(total),
          .text = least == 0 ? fmt::format("offsets({})", total) : fmt::format("offsets({}, {})", total, least),
          .where = item.where};
}

// Nothing if it uses no index. Those are i0, i1 and so on, or i, j, k and l where no axis has that name.
std::optional<Fill> expression_fill(const Point& point, const Item& item, const Expr& expr, const Tensor& tensor) {
  constexpr std::string_view kLetters = "ijkl";
  const Strings used = names_used(expr);
  const auto is_index = [&](const std::string& name) {
    return contains(used, name) && find_value(point.scope, name) == nullptr;
  };
  Strings indices;
  bool any = false;
  for (size_t dim = 0; dim < tensor.shape.size() - (tensor.complex ? 1 : 0); ++dim) {
    const std::string letter(kLetters.substr(std::min(dim, kLetters.size()), 1));
    any |= is_index(indices.emplace_back(is_index(letter) ? letter : fmt::format("i{}", dim)));
  }
  if (!any) return std::nullopt;
  Fill fill{.kind = Fill::Kind::Expression,
            .text = item.text(),
            .where = item.where,
            .formula = fmt::format("fill[{}] = {}", join(indices, ", "), item.expression_text())};
  for (const std::string& name : used) {
    if (const Value* value = find_value(point.scope, name)) fill.scope.emplace_back(name, *value);
  }
  formula_of(fill, tensor);
  return fill;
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
  } else if (name == "permutation" && find_value(point.scope, expr.name) == nullptr) {
    fill = permutation_fill(point, item, expr, tensor);
  } else if (name == "offsets" && find_value(point.scope, expr.name) == nullptr) {
    fill = offsets_fill(point, item, expr, tensor);
  } else if (name == "saved" && find_value(point.scope, expr.name) == nullptr) {
    fill = {.kind = Fill::Kind::Saved, .text = name, .where = item.where};
  } else if (std::optional<Fill> computed = expression_fill(point, item, expr, tensor)) {
    fill = std::move(*computed);
  } else if (is_identifier(name) && !is_function(expr.name) && !built_in_value(expr.name) &&
             find_value(point.scope, expr.name) == nullptr) {
    fail(item.where, "unknown fill '{}'; {}", expr.name,
         suggest(name, {"normal", "uniform", "integers", "zeros", "ones", "permutation", "offsets", "saved", "FILE.npy",
                        "FILE.safetensors"}));
  } else {
    fill = {.kind = Fill::Kind::Constant,
            .a = item.number(point.scope),
            .text = fmt::format("{}", item.number(point.scope)),
            .where = item.where};
  }
  check_fill(fill, tensor);
  return fill;
}

}  // namespace

void read_fills(const Point& point, const Item& entry, Tensor& tensor) {
  const Item* given = entry.is_table() ? entry.find(tensor.input ? "fill" : "init") : nullptr;
  if (given == nullptr) {
    if (tensor.input) tensor.fills.emplace_back(default_fill(tensor.dtype)).named = false;
    return;
  }
  for (const Item* item : given->elements()) tensor.fills.push_back(read_fill(point, *item, tensor));
  if (tensor.fills.empty()) fail(given->where, "`{}` is an empty list; give it a fill, or remove it", given->key);
  const auto is_saved = [](const Fill& fill) { return fill.kind == Fill::Kind::Saved; };
  const Item* reference = point.spec.root.find("reference");
  if (std::any_of(tensor.fills.begin(), tensor.fills.end(), is_saved) &&
      (tensor.fills.size() > 1 || tensor.output || reference == nullptr || reference->find("formula") == nullptr))
    fail(given->where,
         "a saved input has one fill, is no output, and needs a formula that defines it; give '{}' another fill",
         tensor.name);
  if (!tensor.input && (tensor.fills.size() > 1 || tensor.fills[0].kind != Fill::Kind::Constant)) {
    fail(given->where,
         "`init` takes \"zeros\", \"ones\" or a number; to start from other data, list '{}' under [inputs] too",
         tensor.name);
  }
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
  // Expected outputs are values, whatever the tensor's dtype.
  const bool packed = (tensor.input || !tensor.output) && holds_packed_bytes(file, tensor);
  Shape wanted = tensor.shape;
  if (packed) wanted.back() = size_bytes(tensor.dtype, {wanted.back()});
  const bool fits = packed ? block_bytes(file.dtype) == 1 && element_count(file.shape) == element_count(wanted)
                           : file.shape == wanted;
  if (!fits) {
    fail(item.where, "'{}' holds {}{}, and '{}' needs {}{}; correct the axes, or name another file",
         display_path(fill.path), dtype_name(file.dtype), format_shape(file.shape), tensor.name,
         packed ? "u8" : "the shape ", format_shape(wanted));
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

}  // namespace kgauge
