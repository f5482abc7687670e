#include "base/tensor_file.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <new>

#include "base/tensor_formats.h"

namespace kgauge {
namespace {

static_assert(std::endian::native == std::endian::little);

// Chooses the format by content: names are often wrong, and the usual wrong files each have their own fix.
StoredTensor locate_tensor(const TensorStream& file, const TensorSource& source) {
  constexpr uint64_t kOpeningBytes = 256;  // enough for the name of a zip archive's first member
  const std::string opening = file.read(0, std::min(file.length_bytes(), kOpeningBytes));
  if (opening.starts_with(kNpyMagic)) return locate_in_npy(file);
  // Safetensors has no magic, and the length that it starts with can look like another format's.
  if (opening.size() > sizeof(uint64_t) && opening[sizeof(uint64_t)] == '{') return locate_in_safetensors(file, source);

  if (opening.empty()) file.refuse("is empty; save the tensor again");
  if (opening.starts_with("version https://git-lfs")) {
    file.refuse("is a Git LFS pointer, not the data; fetch the data with `git lfs pull`");
  }
  const bool zip = opening.starts_with("PK");
  if (zip && has_text(opening, ".npy")) {
    file.refuse("is a .npz archive; unzip it and name one of its .npy files, or save the array with numpy.save");
  }
  if (zip || opening[0] == '\x80') {
    file.refuse(
        "is a pickle or a PyTorch checkpoint, which only Python can read; save the tensor with numpy.save or "
        "safetensors.torch.save_file");
  }
  file.refuse("is neither a .npy nor a .safetensors file; save the tensor with numpy.save or with safetensors");
}

void reverse_each_item(std::string& bytes, int item_bytes) {
  for (auto item = bytes.begin(); item != bytes.end(); item += item_bytes) std::reverse(item, item + item_bytes);
}

std::string to_row_major(const std::string& column_major, const Shape& shape, int item_bytes) {
  const Shape strides = strides_of(shape);
  std::string row_major(column_major.size(), '\0');
  Shape index(shape.size());
  int64_t to = 0;
  for (size_t from_bytes = 0; from_bytes < column_major.size(); from_bytes += item_bytes) {
    std::memcpy(&row_major[to * item_bytes], &column_major[from_bytes], item_bytes);
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      to += strides[dim];
      if (++index[dim] < shape[dim]) break;
      to -= strides[dim] * std::exchange(index[dim], 0);
    }
  }
  return row_major;
}

std::string read_elements(const TensorStream& file, const StoredTensor& stored) {
  std::string bytes = file.read(stored.offset_bytes, stored_bytes(file, stored));
  const auto item_bytes = static_cast<int>(block_bytes(stored.dtype));
  if (stored.big_endian) reverse_each_item(bytes, kg::is_complex(stored.dtype) ? item_bytes / 2 : item_bytes);
  if (stored.column_major) bytes = to_row_major(bytes, stored.shape, item_bytes);
  if (stored.dtype == DType::Bool) {
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  }
  return bytes;
}

HostTensor read_tensor_file(const TensorSource& source, TensorPart part) {
  std::ifstream stream;
  if (is_file(source.path)) stream.open(source.path, std::ios::binary);
  if (!stream.is_open()) {
    fail({}, "cannot read '{}'; check that the file exists and that you may read it", display_path(source.path));
  }
  return read_tensor_from(stream, source, part);
}

}  // namespace

HostTensor read_tensor_from(std::istream& stream, const TensorSource& source, TensorPart part) {
  const TensorStream file(stream, source.path);
  try {
    const StoredTensor stored = locate_tensor(file, source);
    file.require(stored.offset_bytes, stored_bytes(file, stored));
    HostTensor tensor{stored.dtype, stored.shape, part == TensorPart::Whole ? read_elements(file, stored) : ""};
    if (!kg::is_complex(tensor.dtype)) return tensor;
    tensor.dtype = part_type(tensor.dtype);
    tensor.shape.push_back(2);
    return tensor;
  } catch (const std::bad_alloc&) {
    file.refuse("holds a tensor that does not fit in memory; use a smaller one");
  }
}

HostTensor read_tensor_header(const TensorSource& source) { return read_tensor_file(source, TensorPart::Header); }

HostTensor read_tensor(const TensorSource& source) { return read_tensor_file(source, TensorPart::Whole); }

}  // namespace kgauge
