// Decodes ggml's block formats, in the C that CUDA, OpenCL and C++ share. -DFORMAT_q4_K, for one, picks the format.
//
// decode(block, first, j) is value first + j of a block. `first` is a multiple of 8, and j stays within the same run of
// 16 values. All else is then the same for a whole loop over j, and the compiler does it once.
#pragma once

#if defined(__OPENCL_VERSION__)
#define FUNCTION static inline
#define TABLE __constant
#define BYTES __global const unsigned char*
#define HALF_AT(bytes) vload_half(0, (__global const half*)(bytes))
#elif defined(__CUDACC__)
#include <cuda_fp16.h>
#define FUNCTION __device__ inline
#define TABLE __device__ const
#define BYTES const unsigned char*
#define HALF_AT(bytes) (float)*(const __half*)(bytes)
#else
#define FUNCTION inline
#define TABLE const
#define BYTES const unsigned char*
#define HALF_AT(bytes) (float)*(const kgauge_f16*)(bytes)
#endif

FUNCTION unsigned word_at(BYTES b) { return b[0] | b[1] << 8 | b[2] << 16 | (unsigned)b[3] << 24; }
// Codes lie in runs of `run` bytes. The low nibbles of a run come first, and then its high ones.
FUNCTION int nibble(BYTES b, unsigned run, unsigned first, int j) {
  return (b + (first / (2 * run) * run + first % run))[j] >> first / run % 2 * 4 & 15;
}
// The same for two bits and for one, in runs of 32 bytes.
FUNCTION int two_bits(BYTES b, unsigned first, int j) {
  return (b + (first / 128 * 32 + first % 32))[j] >> first / 32 % 4 * 2 & 3;
}
FUNCTION int one_bit(BYTES b, unsigned first, int j) { return (b + first % 32)[j] >> first / 32 & 1; }
// Four bytes of top bits, and then the nibbles.
FUNCTION int five_bits(BYTES b, unsigned first, int j) {
  return (word_at(b) >> (first + j) & 1) << 4 | nibble(b + 4, 16, first, j);
}
// q4_K and q5_K have a 6-bit scale and minimum for each 32 values, packed into bytes 4 to 15.
FUNCTION float with_k_scales(BYTES b, unsigned first, int code) {
  BYTES s = b + 4 + first / 32 % 4;
  const int a = s[0], c = s[4], low = s[8];
  const int scale = first < 128 ? a & 63 : (low & 15) | (a >> 6) << 4;
  const int minimum = first < 128 ? c & 63 : low >> 4 | (c >> 6) << 4;
  return HALF_AT(b) * scale * code - HALF_AT(b + 2) * minimum;
}

#define FORMAT(values, bytes)                              \
  enum { kBlockValues = (values), kBlockBytes = (bytes) }; \
  FUNCTION float decode(BYTES b, unsigned first, int j)

#if defined(FORMAT_q4_0)
FORMAT(32, 18) { return HALF_AT(b) * (nibble(b + 2, 16, first, j) - 8); }
#elif defined(FORMAT_q4_1)
FORMAT(32, 20) { return HALF_AT(b) * nibble(b + 4, 16, first, j) + HALF_AT(b + 2); }
#elif defined(FORMAT_q5_0)
FORMAT(32, 22) { return HALF_AT(b) * (five_bits(b + 2, first, j) - 16); }
#elif defined(FORMAT_q5_1)
FORMAT(32, 24) { return HALF_AT(b) * five_bits(b + 4, first, j) + HALF_AT(b + 2); }
#elif defined(FORMAT_iq4_nl)
TABLE float kLevels[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
FORMAT(32, 18) { return HALF_AT(b) * kLevels[nibble(b + 2, 16, first, j)]; }
#elif defined(FORMAT_mxfp4)
TABLE float kDoubledLevels[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
// 2^(exponent - 128), which is subnormal for the two smallest.
FUNCTION float doubled_level_scale(int exponent) {
  const union {
    int bits;
    float value;
  } scale = {exponent < 2 ? 0x200000 << exponent : (exponent - 1) << 23};
  return scale.value;
}
FORMAT(32, 17) { return doubled_level_scale(b[0]) * kDoubledLevels[nibble(b + 1, 16, first, j)]; }
#elif defined(FORMAT_q2_K)
FORMAT(256, 84) {
  const int scale = b[first / 16] & 15, minimum = b[first / 16] >> 4;
  return HALF_AT(b + 80) * scale * two_bits(b + 16, first, j) - HALF_AT(b + 82) * minimum;
}
#elif defined(FORMAT_q3_K)
FUNCTION int signed_scale(BYTES b, unsigned run) {
  return ((b[104 + run % 4] >> run / 4 * 2 & 3) << 4 | nibble(b + 96, 8, run, 0)) - 32;
}
FORMAT(256, 110) {
  return HALF_AT(b + 108) * signed_scale(b, first / 16) *
         ((one_bit(b, first, j) << 2 | two_bits(b + 32, first, j)) - 4);
}
#elif defined(FORMAT_q4_K)
FORMAT(256, 144) { return with_k_scales(b, first, nibble(b + 16, 32, first, j)); }
#elif defined(FORMAT_q5_K)
FORMAT(256, 176) { return with_k_scales(b, first, one_bit(b + 16, first, j) << 4 | nibble(b + 48, 32, first, j)); }
#elif defined(FORMAT_q6_K)
FORMAT(256, 210) {
  const int code = two_bits(b + 128, first, j) << 4 | nibble(b, 64, first, j);
  return HALF_AT(b + 208) * (signed char)b[192 + first / 16] * (code - 32);
}
#elif defined(FORMAT_iq2_xxs)
TABLE unsigned short kCodebook[256] = {
#include "iq2_grid.inc"
};
// The eighth sign makes the number of minus signs even.
FUNCTION int with_parity(int signs) { return signs | (0x6996 >> ((signs ^ signs >> 4) & 15) & 1) << 7; }
FORMAT(256, 66) {
  // Each 32 values have four codebook entries, and a word with four masks of seven signs under a scale.
  BYTES group = b + 2 + first / 32 * 8;
  const int entry = first / 8 % 4, pair = kCodebook[group[entry]] | kCodebook[group[entry | 1]] << 16;
  const unsigned masks = word_at(group + 4) >> 7 * entry;
  const int signs = with_parity(masks & 127) | with_parity(masks >> 7 & 127) << 8, index = pair >> 2 * j & 3;
  const int level = (8 + 17 * index + (index >> 1)) * (1 - (signs >> j & 1) * 2);
  return HALF_AT(b) * (0.5f + (group[7] >> 4)) * 0.25f * level;
}
#else  // q8_0
FORMAT(32, 34) { return HALF_AT(b) * (signed char)(b + 2 + first)[j]; }
#endif
