// NumPy's .npy format: a magic, a version, a Python dictionary that describes the array, then its elements.
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/tensor_formats.h"

namespace kgauge {
namespace {

// A plain array's header takes under 300 bytes, and NumPy itself refuses more than 10,000.
constexpr uint64_t kLongestNpyHeaderBytes = 65535;
constexpr int64_t kNpyAlignmentBytes = 64;

// Reads {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class NpyHeaderParser {
 public:
  NpyHeaderParser(const TensorStream& file, std::string_view text) : file_(file), rest_(text) {}

  StoredTensor parse() {
    StoredTensor stored;
    Strings keys;
    expect("{");
    while (!take("}")) {
      const std::string key(quoted());
      add_unique(keys, key);
      expect(":");
      if (key == "descr") {
        element_type(stored);
      } else if (key == "fortran_order") {
        stored.column_major = take("True");
        if (!stored.column_major) expect("False");
      } else if (key == "shape") {
        stored.shape = shape();
      } else {
        damaged(fmt::format("the key '{}' is unknown", printable_excerpt(key)));
      }
      if (!sees("}")) expect(",");
    }
    if (keys.size() != 3) damaged("it lacks one of 'descr', 'fortran_order' and 'shape'");
    return stored;
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    file_.refuse("has a damaged .npy header: {}; save it again with numpy.save", cause);
  }
  [[noreturn]] void unexpected(std::string_view wanted) const {
    damaged(fmt::format("found \"{}\" where {} should be", printable_excerpt(rest_), wanted));
  }

  bool sees(std::string_view text) {
    rest_ = trim(rest_);
    return rest_.starts_with(text);
  }
  bool take(std::string_view text) {
    if (!sees(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  void expect(std::string_view text) {
    if (!take(text)) unexpected(fmt::format("'{}'", text));
  }

  std::string_view quoted() {
    take("u");  // Python 2's mark of a Unicode string
    const size_t close = sees("'") || sees("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (close == std::string_view::npos) unexpected("a quoted word");
    const std::string_view word = rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    return word;
  }

  Shape shape() {
    Shape extents;
    expect("(");
    while (!take(")")) {
      int64_t extent = 0;
      const auto [end, code] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (code != std::errc{} || extent < 0) unexpected("a size");
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      take("L");  // Python 2's mark of a long integer
      extents.push_back(extent);
      if (!sees(")")) expect(",");
    }
    return extents;
  }

  void element_type(StoredTensor& stored) {
    if (sees("[")) file_.refuse("holds records with named fields; save one field as an array of its own");
    const std::string_view descr = quoted();
    const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
    stored.big_endian = descr.starts_with('>');
    if (const std::optional<DType> type = dtype_spelt(&Spellings::npy, code == "?" ? "b1" : code)) {
      stored.dtype = *type;
      return;
    }
    if (code.starts_with('O')) {
      file_.refuse("holds pickled Python objects; save an array of numbers, such as x.astype(numpy.float32)");
    }
    if (code == "V2" || code == "V1" || code == "f1") {
      file_.refuse(
          "holds '{}' elements, which is how NumPy saves bfloat16 and float8 without saying which type they are; "
          "save the array as f32 (x.astype(numpy.float32)), or use safetensors",
          printable_excerpt(descr));
    }
    file_.refuse("holds '{}' elements, which kgauge has no dtype for; save the array as float32, float64 or integers",
                 printable_excerpt(descr));
  }

  const TensorStream& file_;
  std::string_view rest_;
};

// Everything before the elements, in version 1.0.
std::string npy_preamble(DType type, const Shape& shape) {
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", block_bytes(type) == 1 ? '|' : '<',
                  spellings_of(type).npy, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr auto kBeforeHeaderBytes = static_cast<int64_t>(kNpyMagic.size()) + 4;
  const int64_t header_bytes =
      round_up(kBeforeHeaderBytes + std::ssize(header) + 1, kNpyAlignmentBytes) - kBeforeHeaderBytes;
  header.resize(header_bytes - 1, ' ');
  const std::string version_and_length{1, 0, static_cast<char>(header_bytes), static_cast<char>(header_bytes >> 8)};
  return std::string(kNpyMagic) + version_and_length + header + '\n';
}

HostTensor widened_to_f32(const HostTensor& tensor) {
  HostTensor wide{DType::F32, tensor.shape, std::string(size_bytes(DType::F32, tensor.shape), '\0')};
  for (int64_t i = 0, count = element_count(tensor.shape); i < count; ++i) {
    kg::store(DType::F32, wide.bytes.data(), i, kg::load(tensor.dtype, tensor.bytes.data(), i));
  }
  return wide;
}

}  // namespace

StoredTensor locate_in_npy(const TensorStream& file) {
  const uint64_t version = file.read_number(kNpyMagic.size(), 1);
  if (version < 1 || version > 3) {
    file.refuse("is in version {} of the .npy format, and versions 1 to 3 are known; save it again with numpy.save",
                version);
  }
  const uint64_t length_offset = kNpyMagic.size() + 2;
  const uint64_t header_offset = length_offset + (version == 1 ? 2 : 4);
  const uint64_t header_bytes = file.read_number(length_offset, header_offset - length_offset);
  if (header_bytes > kLongestNpyHeaderBytes) {
    file.refuse("claims a header of {} bytes, which no array of numbers has; save it again with numpy.save",
                header_bytes);
  }
  StoredTensor stored = NpyHeaderParser(file, file.read(header_offset, header_bytes)).parse();
  stored.offset_bytes = header_offset + header_bytes;
  return stored;
}

void write_npy(const Path& path, const HostTensor& tensor) {
  if (kg::is_block(tensor.dtype)) {
    fail({}, "cannot write {} blocks to '{}', as NumPy has no such type; dequantise them first",
         dtype_name(tensor.dtype), display_path(path));
  }
  if (std::ssize(tensor.bytes) != size_bytes(tensor.dtype, tensor.shape)) {
    fail({}, "cannot write '{}': {} bytes do not make {}{}; give all the elements", display_path(path),
         tensor.bytes.size(), dtype_name(tensor.dtype), format_shape(tensor.shape));
  }
  if (spellings_of(tensor.dtype).npy.empty()) return write_npy(path, widened_to_f32(tensor));
  write_file(path, npy_preamble(tensor.dtype, tensor.shape) + tensor.bytes);
}

}  // namespace kgauge
