// What the readers of each tensor file format share. Internal to tensor_file.h, its tests and its fuzzers.
#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/tensor_file.h"

namespace kgauge {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// A seekable stream of known length, which allocates nothing for bytes that are not there.
class TensorStream {
 public:
  TensorStream(std::istream& stream, const Path& path);

  [[nodiscard]] uint64_t length_bytes() const { return length_bytes_; }
  void require(uint64_t offset_bytes, uint64_t count_bytes) const;
  [[nodiscard]] std::string read(uint64_t offset_bytes, uint64_t count_bytes) const;
  // A little-endian unsigned number.
  [[nodiscard]] uint64_t read_number(uint64_t offset_bytes, uint64_t count_bytes) const;

  // The message goes on from the file's name: "is empty; ...".
  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail({}, "'{}' {}", display_path(path_), fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  std::istream& stream_;
  Path path_;
  uint64_t length_bytes_ = 0;
};

// Where and how a tensor lies in its file.
struct StoredTensor {
  DType dtype = DType::F32;
  Shape shape;
  uint64_t offset_bytes = 0;
  bool big_endian = false;
  bool column_major = false;
};

// Refuses a shape with too many dimensions, or one whose size would overflow.
uint64_t stored_bytes(const TensorStream& file, const StoredTensor& stored);

// A piece of a file, made short and printable for a message.
std::string printable_excerpt(std::string_view text);

StoredTensor locate_in_npy(const TensorStream& file);
StoredTensor locate_in_safetensors(const TensorStream& file, const TensorSource& source);

enum class TensorPart { Header, Whole };

// `source.path` serves only to name the stream in messages.
HostTensor read_tensor_from(std::istream& stream, const TensorSource& source, TensorPart part);

}  // namespace kgauge
