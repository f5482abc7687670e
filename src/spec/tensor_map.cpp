#include "spec/tensor_map.h"

#include <algorithm>

namespace kgauge {
namespace {

// From the documentation of cuTensorMapEncodeTiled.
constexpr size_t kMostMapDims = 5;
constexpr int64_t kLongestBoxSide = 256, kMapStepBytes = 16;

Shape read_counts(const Point& point, const Item& list) {
  Shape counts;
  for (const Item* item : list.elements()) {
    if (counts.emplace_back(item->integer(point.scope)) < 1)
      fail(item->where, "`{}` comes to {} here; make it 1 or more", list.key, counts.back());
  }
  return counts;
}

void check_map(const Argument& argument, const Tensor& tensor, const Location& where) {
  const auto& [shape, strides, box, swizzle_bytes] = argument.map;
  const int64_t element_bytes = block_bytes(tensor.dtype);
  if (shape.empty() || shape.size() > kMostMapDims || box.size() != shape.size() || strides.size() != shape.size())
    fail(where, "this map has the shape {}, the strides {} and the box {}; give all three one rank, from 1 to {}",
         format_shape(shape), format_shape(strides), format_shape(box), kMostMapDims);
  double last = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    last += static_cast<double>(shape[dim] - 1) * static_cast<double>(strides[dim]);
  if (last * static_cast<double>(element_bytes) >= static_cast<double>(tensor.bytes() - argument.offset_bytes))
    fail(where, "this map reaches past the end of {}; correct its `shape` or its `strides`", tensor.name);
  const auto is_aligned = [&](int64_t elements) { return elements % (kMapStepBytes / element_bytes) == 0; };
  if (strides.back() != 1 || !std::all_of(strides.begin(), strides.end() - 1, is_aligned) ||
      argument.offset_bytes % kMapStepBytes != 0) {
    fail(where,
         "a map's last stride is 1, and its others and its start are multiples of {} bytes; this one has the "
         "strides {} in {}, so pad the rows or leave this shape out with `where`",
         kMapStepBytes, format_shape(strides), dtype_name(tensor.dtype));
  }
  if (*std::max_element(box.begin(), box.end()) > kLongestBoxSide || !is_aligned(box.back()))
    fail(where, "the box is {}; keep each side at most {}, and make the last a multiple of {} bytes", format_shape(box),
         kLongestBoxSide, kMapStepBytes);
  if (!contains(Shape{0, 32, 64, 128}, swizzle_bytes))
    fail(where, "`swizzle` comes to {}; give 0, 32, 64 or 128 bytes", swizzle_bytes);
  if (swizzle_bytes > 0 && box.back() * element_bytes > swizzle_bytes)
    fail(where, "a row of the box has {} bytes, which is more than its swizzle of {}; make the last side shorter",
         box.back() * element_bytes, swizzle_bytes);
}

}  // namespace

Argument read_tensor_map(const Point& point, const Item& item, Argument argument, const std::vector<Tensor>& tensors) {
  item.allow({"tma", "box", "shape", "strides", "swizzle", "slot"}, "a tensor map");
  if (!point.backend.has_cuda_launches)
    fail(item.where, "{} has no tensor maps; pass the tensor itself", point.backend.name);
  if (argument.kind != Argument::Kind::Tensor || !is_scalar_type(argument.dtype))
    fail(item.where, "`tma` names a tensor of a plain dtype, and '{}' is none; write tma = \"x\"", argument.label);
  const Tensor& tensor = tensors[argument.tensor];
  TensorMap& map = argument.map;
  map.shape = tensor.shape;
  for (size_t dim = 0; dim < tensor.layout.size(); ++dim) map.shape[dim] = tensor.shape[tensor.layout[dim]];
  if (const Item* shape = item.find("shape")) map.shape = read_counts(point, *shape);
  if (approximate_elements(map.shape) > 0x1p62) fail(item.where, "this map's `shape` is too large; correct it");
  const Item* strides = item.find("strides");
  map.strides = strides != nullptr ? read_counts(point, *strides) : strides_of(map.shape);
  map.box = read_counts(point, item.require("box", "box = [64, 64]"));
  if (const Item* swizzle = item.find("swizzle")) map.swizzle_bytes = swizzle->integer(point.scope);
  argument.kind = Argument::Kind::TensorMap;
  argument.label = "a tensor map of " + argument.label;
  check_map(argument, tensor, item.where);
  return argument;
}

}  // namespace kgauge
