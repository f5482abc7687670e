// Decodes single elements of ggml's block formats, and gives random blocks usable scales.
//
// Every product here fits in a float's 24 bits and every sum in a double's 53, so each value is exact, and rounding
// it to float gives ggml's result whether or not a compiler fuses operations. Blocks are unaligned: reads are by byte.
#pragma once

#include "base/portable/elements.h"
#include "base/portable/iq2_grid.h"

namespace kg {

struct BlockValue {
  double value;
  double parts;  // the sum of the magnitudes of the terms that a kernel adds to form the value
};

// A floating-point field of a block.
struct ScaleField {
  int offset_bytes;  // negative if the format has no such field
  int exponent;      // random scales lie between 2^exponent and four times that, which makes the values' rms about 1
};

struct BlockLayout {
  ScaleField scale, minimum;
};

KG_FUNCTION BlockLayout block_layout(DType type) {
  const ScaleField none{-1, 0};
  switch (type) {
    case DType::Q4_0: return {{0, -4}, none};
    case DType::Q4_1: return {{0, -5}, {2, -2}};
    case DType::Q5_0: return {{0, -5}, none};
    case DType::Q5_1: return {{0, -6}, {2, -2}};
    case DType::Q8_0: return {{0, -8}, none};
    case DType::IQ4_NL: return {{0, -7}, none};
    case DType::MXFP4: return {{0, -3}, none};
    case DType::Q2_K: return {{80, -6}, {82, -5}};
    case DType::Q3_K: return {{108, -7}, none};
    case DType::Q4_K: return {{0, -10}, {2, -7}};
    case DType::Q5_K: return {{0, -11}, {2, -7}};
    case DType::Q6_K: return {{208, -12}, none};
    default: return {{0, -7}, none};  // iq2_xxs
  }
}

namespace blocks {

constexpr int kE8m0Bias = 127;
KG_TABLE i16 kIq4Levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
// Twice the e2m1 numbers. ggml reads the code for -0 as +0.
KG_TABLE i16 kDoubledFp4[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

KG_FUNCTION double half_at(const u8* bytes) {
  return decode_narrow(float_format(DType::F16), u32(bytes[0]) | u32(bytes[1]) << 8);
}

KG_FUNCTION int signed_byte(u8 byte) { return (byte ^ 128) - 128; }

// Field `i` of an array of `width`-bit fields that ggml packs for vector loads: `run` neighbouring fields take the
// lowest bits of `run` bytes, the next `run` take the bits above those, and so on until those bytes are full.
KG_FUNCTION int field(const u8* bytes, int width, int run, int i) {
  const int per_byte = 8 / width, layer = i / run;
  return (bytes[layer / per_byte * run + i % run] >> (layer % per_byte * width)) & ((1 << width) - 1);
}

KG_FUNCTION BlockValue scaled(double scale, int level) { return {scale * level, magnitude(scale * level)}; }

KG_FUNCTION BlockValue with_offset(double scale, int code, int offset) {
  return {scale * (code - offset), magnitude(scale) * (code + offset)};
}

KG_FUNCTION BlockValue with_minimum(double scale, int code, double minimum) {
  return {scale * code + minimum, magnitude(scale * code) + magnitude(minimum)};
}

// The codes of q5_0 and q5_1: 4 bytes of top bits, then 16 of nibbles.
KG_FUNCTION int five_bit_code(const u8* bytes, int i) {
  return field(bytes, 1, 1, i) << 4 | field(bytes + 4, 4, 16, i);
}

// 16 bytes with a scale in the low nibble and a minimum in the high one, then 64 of codes.
KG_FUNCTION BlockValue q2_k(const u8* block, double d, double dmin, int i) {
  const int pair = block[i / 16];
  return with_minimum(d * (pair & 15), field(block + 16, 2, 32, i), -(dmin * (pair >> 4)));
}

// 32 bytes of the codes' top bits, 64 of their low bits, 8 of the scales' low bits and 4 of their top bits.
KG_FUNCTION BlockValue q3_k(const u8* block, double d, int i) {
  const int scale = field(block + 104, 2, 4, i / 16) << 4 | field(block + 96, 4, 8, i / 16);
  return with_offset(d * (scale - 32), field(block, 1, 32, i) << 2 | field(block + 32, 2, 32, i), 4);
}

// q4_K and q5_K keep eight 6-bit scales and minimums in 12 bytes. The first four of each have a byte apiece, whose
// spare bits are the top bits of the last four; the low bits of those are the nibbles of the last four bytes.
KG_FUNCTION BlockValue with_six_bit_scales(const u8* packed, double d, double dmin, int code, int i) {
  const int group = i / 32;
  const u8* column = packed + group % 4;
  const int scale = group < 4 ? column[0] & 63 : (column[0] >> 6) << 4 | (column[8] & 15);
  const int minimum = group < 4 ? column[4] & 63 : (column[4] >> 6) << 4 | column[8] >> 4;
  return with_minimum(d * scale, code, -(dmin * minimum));
}

// 128 bytes of the codes' low bits, 64 of their top bits, then 16 signed scales.
KG_FUNCTION BlockValue q6_k(const u8* block, double d, int i) {
  const int code = field(block + 128, 2, 32, i) << 4 | field(block, 4, 64, i);
  return with_offset(d * signed_byte(block[192 + i / 16]), code, 32);
}

// Each 32 values take 8 bytes: four codebook entries, then a word of four 7-bit sign masks under a 4-bit scale. The
// eighth sign of an entry is the one that makes the number of minus signs even.
KG_FUNCTION BlockValue iq2_xxs(const u8* groups, double d, int i) {
  const u8* group = groups + i / 32 * 8;
  const int entry = i / 8 % 4, lane = i % 8;
  const u32 word = u32(group[4]) | u32(group[5]) << 8 | u32(group[6]) << 16 | u32(group[7]) << 24;
  const u32 signs = (word >> (7 * entry)) & 127;
  u32 parity = signs ^ signs >> 4;
  parity ^= parity >> 2;
  parity ^= parity >> 1;
  const bool negative = ((lane == 7 ? parity : signs >> lane) & 1) != 0;
  const int level = kIq2Levels[(kIq2Grid[group[entry]] >> (2 * lane)) & 3];
  return scaled(d * (0.5 + (word >> 28)) * 0.25, negative ? -level : level);
}

// Takes a mantissa, the lower or upper octave and a sign from the low 12 bits of `random`.
KG_FUNCTION void set_half(u8* block, ScaleField where, u64 random) {
  const u32 bits = (u32(where.exponent + 15) << 10) + u32(random & 0x7FF) + (u32(random & 0x800) << 4);
  block[where.offset_bytes] = u8(bits);
  block[where.offset_bytes + 1] = u8(bits >> 8);
}

}  // namespace blocks

KG_FUNCTION BlockValue load_block(DType type, const void* data, i64 element_index) {
  using namespace blocks;
  const BlockLayout layout = block_layout(type);
  const u8* block = static_cast<const u8*>(data) + element_index / values_in_block(type) * bytes_in_block(type);
  const int i = int(element_index % values_in_block(type));
  if (type == DType::MXFP4)
    return scaled(power_of_two(block[0] - kE8m0Bias - 1), kDoubledFp4[field(block + 1, 4, 16, i)]);
  const double d = half_at(block + layout.scale.offset_bytes);
  const double m = layout.minimum.offset_bytes < 0 ? 0 : half_at(block + layout.minimum.offset_bytes);
  switch (type) {
    case DType::Q4_0: return with_offset(d, field(block + 2, 4, 16, i), 8);
    case DType::Q4_1: return with_minimum(d, field(block + 4, 4, 16, i), m);
    case DType::Q5_0: return with_offset(d, five_bit_code(block + 2, i), 16);
    case DType::Q5_1: return with_minimum(d, five_bit_code(block + 4, i), m);
    case DType::Q8_0: return scaled(d, signed_byte(block[2 + i]));
    case DType::IQ4_NL: return scaled(d, kIq4Levels[field(block + 2, 4, 16, i)]);
    case DType::Q2_K: return q2_k(block, d, m, i);
    case DType::Q3_K: return q3_k(block, d, i);
    case DType::Q4_K: return with_six_bit_scales(block + 4, d, m, field(block + 16, 4, 32, i), i);
    case DType::Q5_K:
      return with_six_bit_scales(block + 4, d, m, field(block + 16, 1, 32, i) << 4 | field(block + 48, 4, 32, i), i);
    case DType::Q6_K: return q6_k(block, d, i);
    default: return iq2_xxs(block + 2, d, i);
  }
}

// Whether a block's scale follows from its extremes, so that what a quantiser may lose is known.
KG_FUNCTION bool has_plain_quantiser(DType type) { return values_in_block(type) == 32; }

// Of any real dtype.
KG_FUNCTION double load_any(DType type, const void* data, i64 i) {
  return is_block(type) ? load_block(type, data, i).value : load(type, data, i);
}

// Overwrites only the floating-point fields of a block of random bytes, so that its values are finite, of order 1 and
// zero on average. All the bits of `random` must be random. Integer operations make it the same on every device.
KG_FUNCTION void set_block_scales(DType type, u8* block, u64 random) {
  const BlockLayout layout = block_layout(type);
  if (type == DType::MXFP4) {
    block[0] = u8(blocks::kE8m0Bias + layout.scale.exponent + int(random % 3));
    return;
  }
  blocks::set_half(block, layout.scale, random);
  if (layout.minimum.offset_bytes >= 0) blocks::set_half(block, layout.minimum, random >> 32);
}

}  // namespace kg
