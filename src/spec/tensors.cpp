#include "spec/tensors.h"

#include <algorithm>
#include <numeric>

#include "base/portable/blocks.h"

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
  tensor.complex = kg::is_complex(tensor.dtype);
  if (const size_t most = kMaxRank - (tensor.complex ? 1 : 0); expr.args.size() > most)
    fail(type.where, "'{}' has {} dimensions, and the limit is {}; merge some", tensor.name, expr.args.size(), most);
  for (const Expr& extent : expr.args) {
    tensor.shape.push_back(evaluate_integer(extent, point.scope, type.where));
    if (tensor.shape.back() < 1)
      fail(type.where, "dimension {} of '{}' comes to {}; make it at least 1", tensor.shape.size() - 1, tensor.name,
           tensor.shape.back());
  }
  if (tensor.complex) {
    tensor.dtype = part_type(tensor.dtype);
    tensor.shape.push_back(2);
  }
  if (const int64_t values = block_values(tensor.dtype);
      values > 1 && (tensor.shape.empty() || tensor.shape.back() % values != 0)) {
    fail(type.where,
         "'{0}' has the shape {1}, but {2} comes in blocks of {3}; make the last dimension a multiple of {3}",
         tensor.name, format_shape(tensor.shape), dtype_name(tensor.dtype), values);
  }
  return tensor;
}

void read_layout(const Point& point, const Item& entry, std::vector<Tensor>& tensors) {
  const int place = find_tensor(tensors, entry.key);
  if (place < 0)
    fail(entry.where, "`layout` names '{}', which is not a tensor; {}", entry.key,
         suggest(entry.key, tensor_names(tensors)));
  Tensor& tensor = tensors[place];
  Shape order;
  for (const Item* dim : entry.elements()) order.push_back(dim->integer(point.scope));
  Shape row_major(tensor.shape.size() - (tensor.complex ? 1 : 0));
  std::iota(row_major.begin(), row_major.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), row_major.begin(), row_major.end())) {
    fail(entry.where, "the layout {} does not fit '{}'; list each of its dimensions {} once, slowest first",
         format_shape(order), tensor.name, format_shape(row_major));
  }
  if (block_values(tensor.dtype) > 1 && order.back() != row_major.back())
    fail(entry.where, "the blocks of '{}' run along its last dimension; keep that one last", tensor.name);
  if (order == row_major) return;
  tensor.layout.assign(order.begin(), order.end());
  if (tensor.complex) tensor.layout.push_back(static_cast<int>(order.size()));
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
      if (tensor.output && kg::is_block(tensor.dtype) && !kg::has_plain_quantiser(tensor.dtype)) {
        fail(entry.where,
             "{} can only be an input, as its quantisers search for their scales; declare the output as u8 bytes",
             dtype_name(tensor.dtype));
      }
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
