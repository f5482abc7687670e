#include "base/tensor_formats.h"

#include <algorithm>
#include <cstring>

namespace kgauge {

TensorStream::TensorStream(std::istream& stream, const Path& path) : stream_(stream), path_(path) {
  const std::streamoff end = stream_.seekg(0, std::ios::end).tellg();
  if (end < 0) refuse("has no known length; copy it to an ordinary file");
  length_bytes_ = static_cast<uint64_t>(end);
}

void TensorStream::require(uint64_t offset_bytes, uint64_t count_bytes) const {
  if (offset_bytes <= length_bytes_ && count_bytes <= length_bytes_ - offset_bytes) return;
  refuse("is cut short: it has {} bytes, and should have {} from byte {} on; copy or save it again", length_bytes_,
         count_bytes, offset_bytes);
}

std::string TensorStream::read(uint64_t offset_bytes, uint64_t count_bytes) const {
  require(offset_bytes, count_bytes);
  std::string bytes(count_bytes, '\0');
  stream_.seekg(static_cast<std::streamoff>(offset_bytes));
  if (!stream_.read(bytes.data(), static_cast<std::streamsize>(count_bytes))) {
    refuse("could not be read to its end; check that nothing else is writing it");
  }
  return bytes;
}

uint64_t TensorStream::read_number(uint64_t offset_bytes, uint64_t count_bytes) const {
  uint64_t number = 0;
  std::memcpy(&number, read(offset_bytes, count_bytes).data(), count_bytes);
  return number;
}

uint64_t stored_bytes(const TensorStream& file, const StoredTensor& stored) {
  // Beyond any disk, and far enough below 2^63 that sizes in bytes and strides cannot overflow.
  constexpr double kMostElements = 0x1p56;
  if (stored.shape.size() > kMaxRank) {
    file.refuse("holds a tensor of {} dimensions; reshape it to {} or fewer", stored.shape.size(), kMaxRank);
  }
  Shape without_zeros = stored.shape;
  std::replace(without_zeros.begin(), without_zeros.end(), int64_t{0}, int64_t{1});
  if (approximate_elements(without_zeros) > kMostElements) {
    file.refuse("claims the impossible shape {}; save it again", format_shape(stored.shape));
  }
  return static_cast<uint64_t>(element_count(stored.shape) * block_bytes(stored.dtype));
}

std::string printable_excerpt(std::string_view text) {
  constexpr size_t kLongestExcerpt = 32;
  std::string excerpt(text.substr(0, kLongestExcerpt));
  std::replace_if(
      excerpt.begin(), excerpt.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return excerpt;
}

}  // namespace kgauge
