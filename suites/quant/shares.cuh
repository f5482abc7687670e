// Unpacks a thread's share of a row of blocks, four codes at a time. -DFORMAT_q4_K, for one, picks the format.
#pragma once

#include "formats.h"

constexpr int kShare = 32;

// Two runs of 16 values. Each is scale * (code - kZero) - minimum, and its code is a byte.
struct Share {
  unsigned codes[8];
  float scales[2], minimums[2];
};

// A row in shared memory, from one of its blocks on. That starts at a multiple of what divides kBlockBytes.
struct Block {
  const unsigned char* row;
  unsigned start;

  [[nodiscard]] __device__ int byte(unsigned at) const { return row[start + at]; }
  [[nodiscard]] __device__ float half(unsigned at) const { return HALF_AT(row + start + at); }

  // It may read one word further.
  template <int kCount>
  __device__ void read(unsigned at, unsigned (&words)[kCount]) const {
    if constexpr (kBlockBytes % 16 == 0) {
      *reinterpret_cast<uint4*>(words) = *reinterpret_cast<const uint4*>(row + start + at);
    } else {
      const unsigned* from = reinterpret_cast<const unsigned*>(row) + (start + at) / 4;
      for (int i = 0; i < kCount; ++i)
        words[i] = kBlockBytes % 4 == 0 ? from[i] : __funnelshift_r(from[i], from[i + 1], (start + at) * 8);
    }
  }

  // Of 16 bytes, the bits from `from` on go to those from `to` on in the first run's codes, and the next ones in the
  // second's.
  __device__ void take_bits(Share& share, unsigned at, int bits, int from, int to, int step) const {
    alignas(16) unsigned words[4];
    read(at, words);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const unsigned turned = __funnelshift_r(words[i % 4], words[i % 4], from + i / 4 * step - to);
      share.codes[i] |= turned & 0x01010101U * ((1 << bits) - 1 << to);
    }
  }
  __device__ void take_nibbles(Share& share, unsigned at) const { take_bits(share, at, 4, 0, 0, 4); }
};

__device__ inline Share with_scale(float scale, float minimum = 0) { return {{}, {scale, scale}, {minimum, minimum}}; }

// Keeps a constant in a register, where the assembler would load it anew for each use. Blocks have one dimension.
__device__ inline unsigned kept(unsigned constant) { return constant + threadIdx.y; }

// Four bytes of a table of eight, by the four low nibbles of `places`, each below 8. A nibble from 8 on gives
// the sign of a byte in its place: 0, if the table's bytes are below 128.
__device__ inline unsigned pick_bytes(unsigned low, unsigned high, unsigned places) {
  unsigned picked;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(places));
  return picked;
}

// Whether the two runs have scales of their own.
#if defined(FORMAT_iq2_xxs)
constexpr bool kHasTwoScales = false;
#else
constexpr bool kHasTwoScales = kBlockValues > kShare;
#endif

// Each format gives kZero, `share_of` for a part of a block, and `column_of`, the place in the block of its value i.
#if defined(FORMAT_q4_0) || defined(FORMAT_q4_1) || defined(FORMAT_q5_0) || defined(FORMAT_q5_1)
constexpr bool kHasMinimum = kBlockBytes % 4 == 0, kHasFifthBits = kBlockBytes > 20;
constexpr int kZero = kHasMinimum ? 0 : kHasFifthBits ? 16 : 8;

__device__ inline int column_of(int /*part*/, int i) { return i; }

__device__ inline Share share_of(Block block, int /*part*/) {
  Share share = with_scale(block.half(0), kHasMinimum ? -block.half(2) : 0);
  block.take_nibbles(share, kBlockBytes - 16);
  if constexpr (kHasFifthBits) {
    unsigned fifth[1];
    block.read(kHasMinimum ? 4 : 2, fifth);
    // The product moves four bits to four bytes.
    for (int i = 0; i < 8; ++i) share.codes[i] |= (fifth[0] >> 4 * i & 15) * 0x02040810 & 0x10101010;
  }
  return share;
}

#elif defined(FORMAT_iq4_nl) || defined(FORMAT_mxfp4)
constexpr bool kHasMinimum = false;
constexpr int kZero = 128;

__device__ inline int column_of(int /*part*/, int i) { return i / 2 + i % 2 * 16; }

__device__ inline Share share_of(Block block, int /*part*/) {
  // The sizes of the levels. Those of one half of the table are negative.
#if defined(FORMAT_iq4_nl)
  constexpr uint4 kSizes{0x4153687F, 0x0A162331, 0x26190D01, 0x71594535};
  constexpr bool kFirstHalfIsNegative = true;
  Share share = with_scale(block.half(0));
#else
  constexpr uint4 kSizes{0x03020100, 0x0C080604, 0x03020100, 0x0C080604};
  constexpr bool kFirstHalfIsNegative = false;
  Share share = with_scale(doubled_level_scale(block.byte(0)));
#endif
  unsigned words[4];
  block.read(kBlockBytes - 16, words);
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const unsigned first = pick_bytes(kept(kSizes.x), kept(kSizes.y), words[i / 2] >> i % 2 * 16);
    const unsigned second = pick_bytes(kept(kSizes.z), kept(kSizes.w), (words[i / 2] ^ 0x88888888) >> i % 2 * 16);
    share.codes[i] = 0x80808080 + (kFirstHalfIsNegative ? second - first : first - second);
  }
  return share;
}

#elif defined(FORMAT_q2_K) || defined(FORMAT_q3_K) || defined(FORMAT_q4_K) || defined(FORMAT_q5_K)
__device__ inline int column_of(int part, int i) { return part / 2 * 64 + part % 2 * 16 + i / 16 * 32 + i % 16; }

#if defined(FORMAT_q2_K)
constexpr bool kHasMinimum = true;
constexpr int kZero = 0;

__device__ inline Share share_of(Block block, int part) {
  Share share{};
  block.take_bits(share, 16 + part / 4 * 32 + part % 2 * 16, 2, part / 2 % 2 * 4, 0, 2);
  for (int run = 0; run < 2; ++run) {
    const int both = block.byte(column_of(part, 16 * run) / 16);
    share.scales[run] = block.half(80) * (both & 15), share.minimums[run] = block.half(82) * (both >> 4);
  }
  return share;
}
#elif defined(FORMAT_q3_K)
constexpr bool kHasMinimum = false;
constexpr int kZero = 4;

__device__ inline Share share_of(Block block, int part) {
  Share share{};
  block.take_bits(share, 32 + part / 4 * 32 + part % 2 * 16, 2, part / 2 % 2 * 4, 0, 2);
  block.take_bits(share, part % 2 * 16, 1, part / 2 * 2, 2, 1);
  for (int run = 0; run < 2; ++run)
    share.scales[run] = block.half(108) * signed_scale(block.row + block.start, column_of(part, 16 * run) / 16);
  return share;
}
#else
constexpr bool kHasMinimum = true, kHasFifthBits = kBlockBytes > 144;
constexpr int kZero = 0;

__device__ inline Share share_of(Block block, int part) {
  Share share{};
  block.take_nibbles(share, kBlockBytes - 128 + 16 * part);
  if constexpr (kHasFifthBits) block.take_bits(share, 16 + part % 2 * 16, 1, part / 2 * 2, 4, 1);
  alignas(16) unsigned head[4];
  block.read(0, head);
  // Both runs' scales at once, a byte each.
  const auto six_bits = [&](unsigned early, unsigned late) {
    return (part < 4 ? early & 0x3F3F3F3F : (late & 0x0F0F0F0F) | (early >> 2 & 0x30303030)) >> part / 2 % 2 * 16;
  };
  const unsigned scales = six_bits(head[1], head[3]), minimums = six_bits(head[2], head[3] >> 4);
  const float2 factors = __half22float2(*reinterpret_cast<const __half2*>(head));
  for (int run = 0; run < 2; ++run) {
    share.scales[run] = factors.x * (scales >> 8 * run & 255);
    share.minimums[run] = factors.y * (minimums >> 8 * run & 255);
  }
  return share;
}
#endif

#elif defined(FORMAT_q6_K)
constexpr bool kHasMinimum = false;
constexpr int kZero = 32;

__device__ inline int column_of(int part, int i) { return part / 4 * 128 + part % 4 * 16 + i / 16 * 64 + i % 16; }

__device__ inline Share share_of(Block block, int part) {
  Share share{};
  block.take_nibbles(share, 16 * part);
  block.take_bits(share, 128 + part / 4 * 32 + part % 2 * 16, 2, part / 2 % 2 * 2, 4, 4);
  for (int run = 0; run < 2; ++run)
    share.scales[run] = block.half(208) * static_cast<signed char>(block.byte(192 + column_of(part, 16 * run) / 16));
  return share;
}

#elif defined(FORMAT_iq2_xxs)
#define HAS_TABLES
constexpr bool kHasMinimum = false;
constexpr int kZero = 128;

// A nibble for each of eight values: the index of its level, and above that its sign. Each entry is there many times,
// so that a warp's threads seldom meet in a bank.
__shared__ unsigned level_nibbles[256][16], sign_nibbles[128][32];

__device__ inline void fill_tables() {
  for (int entry = threadIdx.x; entry < 256; entry += blockDim.x) {
    unsigned levels = 0, signs = 0;
    for (int j = 0; j < 8; ++j)
      levels |= (kCodebook[entry] >> 2 * j & 3) << 4 * j, signs |= (with_parity(entry % 128) >> j & 1) << 4 * j + 2;
    for (int copy = 0; copy < 16; ++copy) {
      level_nibbles[entry][(copy + entry / 2) % 16] = levels;
      sign_nibbles[entry % 128][(copy + entry / 128 * 16 + entry) % 32] = signs;
    }
  }
}

__device__ inline unsigned entry_at(const void* table, unsigned bytes) {
  return *reinterpret_cast<const unsigned*>(static_cast<const char*>(table) + bytes);
}

__device__ inline int column_of(int part, int i) { return part * kShare + i; }

__device__ inline Share share_of(Block block, int part) {
  constexpr unsigned kPlus = 0x00D6B290, kMinus = 0x002A4E70;  // 128, plus or minus twice 8, 25 and 43
  unsigned words[2];
  block.read(2 + 8 * part, words);
  Share share = with_scale(block.half(0) * (0.0625f + 0.125f * (words[1] >> 28)));
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const unsigned level = __dp4a(words[0], 64U << i / 2 * 8, threadIdx.x % 16 * 4);
    const unsigned sign = __funnelshift_r(words[1], words[1], i / 2 * 7 - 7) & 127 * 128 | threadIdx.x % 32 * 4;
    const unsigned places = entry_at(level_nibbles, level) | entry_at(sign_nibbles, sign);
    share.codes[i] = pick_bytes(kept(kPlus), kept(kMinus), places >> i % 2 * 16);
  }
  return share;
}

#else  // q8_0
constexpr bool kHasMinimum = false;
constexpr int kZero = 128;

__device__ inline int column_of(int /*part*/, int i) { return i; }

__device__ inline Share share_of(Block block, int /*part*/) {
  Share share = with_scale(block.half(0));
  unsigned words[8];
  block.read(2, words);
  for (int i = 0; i < 8; ++i) share.codes[i] = words[i] ^ 0x80808080;
  return share;
}
#endif
