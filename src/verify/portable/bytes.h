// Compares and rearranges raw memory.
#pragma once

#include "formula/portable/stage.h"
#include "verify/portable/fill.h"

namespace kg {

// Where a row-major element lies in a tensor that has another layout.
struct Layout {
  int rank;  // 0 for row-major
  i64 shape[kMaxRank], strides[kMaxRank];
};

KG_FUNCTION i64 place_of(const Layout& layout, i64 i) {
  if (layout.rank == 0) return i;
  i64 place = 0;
  for (int dim = layout.rank - 1; dim >= 0; --dim) place += peel(i, layout.shape[dim]) * layout.strides[dim];
  return place;
}

// As peel(), without the division for the first copy, which is usually the only one.
KG_FUNCTION i64 peel_copy(i64& item, i64 count) {
  if (item >= count) return peel(item, count);
  const i64 within = item;
  item = 0;
  return within;
}

struct Difference {
  u64 first_inverted;  // 0 if no byte differs
  u64 checksum;
};

struct DifferJob {
  const u8 *copies, *original;  // without an original, only the checksum is taken
  Difference* difference;
  i64 size_bytes, stride_bytes;  // an item is eight bytes of one copy
};

KG_FUNCTION void differ_items(const DifferJob& job, Range range) {
  const auto word_at = [&](const u8* data, i64 at) {
    if (at + 8 <= job.size_bytes) return *reinterpret_cast<const u64*>(data + at);
    u64 word = 0;
    for (i64 byte = at; byte < job.size_bytes; ++byte) word |= u64(data[byte]) << (byte - at) * 8;
    return word;
  };
  const i64 words = (job.size_bytes + 7) / 8;
  Difference found{};
  for (i64 item = range.first; item < range.last; item += range.step) {
    i64 copy = item;
    const i64 at = 8 * peel_copy(copy, words);
    const u64 word = word_at(job.copies + copy * job.stride_bytes, at);
    if (job.original == nullptr) {
      found.checksum += random_bits(word, u64(item));
      continue;
    }
    u64 byte = u64(at);
    for (u64 changed = word ^ word_at(job.original, at); changed != 0; changed >>= 8, ++byte) {
      if ((changed & 0xFF) != 0) found.first_inverted = larger(found.first_inverted, ~byte);
    }
  }
  if (found.first_inverted != 0) atomic_max(&job.difference->first_inverted, found.first_inverted);
  if (found.checksum != 0) atomic_add(&job.difference->checksum, found.checksum);
}

struct LargestJob {
  const void* data;
  DType dtype;
  u64* bits;  // of the largest finite magnitude
};

KG_FUNCTION void find_largest(const LargestJob& job, Range range) {
  double largest = 0;
  for (i64 i = range.first; i < range.last; i += range.step) {
    const double size = magnitude(load(job.dtype, job.data, i));
    if (is_finite(size)) largest = larger(largest, size);
  }
  atomic_max(job.bits, bits_of(largest));
}

struct ConvertJob {
  const Bounded* values;
  void* data;
  DType dtype;
  bool exact_integers;
  double scale;
};

// From what a formula gave to a plain dtype, as a kernel would store it. An item is a block.
KG_FUNCTION void convert_items(const ConvertJob& job, Range range) {
  const int count = values_in_block(job.dtype);
  for (i64 item = range.first; item < range.last; item += range.step) {
    for (i64 i = item * count; i < (item + 1) * count; ++i) {
      const double value = job.exact_integers ? double(stored_integer(job.values[i])) : job.values[i].v;
      if (job.exact_integers && is_integer(job.dtype)) {
        store_integer(job.dtype, job.data, i, stored_integer(job.values[i]));
      } else {
        store(job.dtype, job.data, i, is_integer(job.dtype) ? KG_MATH(trunc)(value) : job.scale * value);
      }
    }
  }
}

struct RearrangeJob {
  const u8* row_major;
  u8* arranged;
  int item_bytes;
  Layout layout;
};

KG_FUNCTION void rearrange_items(const RearrangeJob& job, Range range) {
  for (i64 i = range.first; i < range.last; i += range.step) {
    const i64 place = place_of(job.layout, i);
    for (int byte = 0; byte < job.item_bytes; ++byte)
      job.arranged[place * job.item_bytes + byte] = job.row_major[i * job.item_bytes + byte];
  }
}

}  // namespace kg
