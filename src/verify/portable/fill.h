// Seeded fills. Only operations that IEEE 754 rounds exactly are used, so every device gives the same bits.
#pragma once

#include "base/portable/blocks.h"

namespace kg {

constexpr int kMaxRank = 8;

// The output function of SplitMix64, used as a counter-based generator.
KG_FUNCTION u64 random_bits(u64 seed, u64 counter) {
  u64 z = seed + (counter + 1) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

// Between 0 and 1, and never either.
KG_FUNCTION double unit_interval(u64 bits) { return (double(i64(bits >> 12)) + 0.5) * power_of_two(-52); }

// The Box-Muller transform, with series in place of the library's log and sin, which differ between devices.
KG_FUNCTION double standard_normal(u64 bits) {
  const double u = unit_interval(bits);
  const int exponent = int(bits_of(u * 1.4142135623730951) >> 52) - 1023;
  const double mantissa = u * power_of_two(-exponent), s = (mantissa - 1) / (mantissa + 1), t = s * s;
  const double log_u =
      exponent * 0.6931471805599453 + 2 * s * (1 + t * (1.0 / 3 + t * (1.0 / 5 + t * (1.0 / 7 + t * (1.0 / 9)))));
  const double angle = (unit_interval(random_bits(bits, 0)) - 0.5) * 3.141592653589793, a = angle * angle;
  const double sine =
      angle * (1 - a * (1.0 / 6 - a * (1.0 / 120 - a * (1.0 / 5040 - a * (1.0 / 362880 - a * (1.0 / 39916800))))));
  return root(-2 * log_u) * sine;
}

// Cuts the positions along some dimensions into blocks, and gives each block a tooth: one element that stands out.
// The first and the last position are teeth too. A row has only every `phases`th of them, and the next row the next.
struct Comb {
  u32 dims;  // a bit for each; none if there is no comb
  i64 blocks, phases, first_phase;
  u64 seed;
  double rest;  // what lies between the teeth
  // If not 0, the teeth lie this many times the fill's reach from its middle, with ordinary values between them.
  double peak;
};

struct FillJob {
  enum Kind { Normal, Uniform, Integers, Constant, Permutation = 6, Offsets };  // as kgauge::Fill::Kind
  void* data;
  DType dtype;
  Kind kind;
  double a, b;
  u64 seed;
  double nudge;  // each real value shrinks by a random share of itself, up to this
  double sign;   // if not 0, every value gets this sign, and lies at least this far from zero
  Comb comb;
  int rank;
  i64 shape[kMaxRank];
};

KG_FUNCTION double draw(const FillJob& job, u64 bits) {
  const double scale = job.nudge == 0 ? 1 : 1 - job.nudge * unit_interval(random_bits(bits, 4));
  switch (job.kind) {
    case FillJob::Normal: return scale * (job.a + job.b * standard_normal(bits));
    case FillJob::Uniform: return scale * (job.a + (job.b - job.a) * unit_interval(bits));
    case FillJob::Integers: return job.a + double(bits % u64(job.b - job.a));
    default: return job.a;
  }
}

KG_FUNCTION bool is_tooth(const FillJob& job, i64 i) {
  const Comb& comb = job.comb;
  i64 position = 0, positions = 1, row = 0, rows = 1;
  for (int dim = job.rank - 1; dim >= 0; --dim) {
    const bool along = (comb.dims >> dim & 1) != 0;
    const i64 rest = i < job.shape[dim] ? 0 : i / job.shape[dim];
    (along ? position : row) += (along ? positions : rows) * (i - rest * job.shape[dim]);
    (along ? positions : rows) *= job.shape[dim];
    i = rest;
  }
  // A row can show only one peak, and any number of terms.
  const bool at_end = position == 0 || position == positions - 1;
  if (at_end && comb.peak == 0) return true;
  const i64 phase = (comb.first_phase + row) % comb.phases;
  if (at_end && phase == (position == 0 ? 0 : 1)) return true;
  const i64 block = position * comb.blocks / positions;
  if ((block + 2) % comb.phases != phase) return false;
  const i64 first = (block * positions + comb.blocks - 1) / comb.blocks;
  const i64 next = ((block + 1) * positions + comb.blocks - 1) / comb.blocks;
  return position == first + i64(random_bits(comb.seed + u64(row), u64(block)) % u64(next - first));
}

KG_FUNCTION double draw_peak(const FillJob& job, bool tooth, u64 bits) {
  constexpr double kDeviations = 5;
  const bool normal = job.kind == FillJob::Normal;
  const double middle = normal ? job.a : (job.a + job.b) / 2, reach = normal ? kDeviations * job.b : job.b - middle;
  const double value =
      middle + (tooth ? job.comb.peak * reach * (0.85 + 0.1 * unit_interval(bits)) : (draw(job, bits) - middle) / 2);
  return job.kind == FillJob::Integers ? KG_MATH(floor)(value) : value;
}

KG_FUNCTION double draw_comb(const FillJob& job, i64 i, u64 bits) {
  if (job.comb.peak != 0) return draw_peak(job, is_tooth(job, i), bits);
  if (!is_tooth(job, i)) return job.comb.rest;
  // No tooth may be too small to be missed. Under an exponential, the negative ones would be.
  if (job.kind == FillJob::Normal)
    return job.a + job.b * (1 + unit_interval(bits)) * (job.comb.rest == 0 && (bits & 1) != 0 ? -1 : 1);
  double kept = 0;
  for (u64 n = 0; n < 8; ++n) {
    const double value = draw(job, random_bits(bits, n + 1));
    if (magnitude(value) > magnitude(kept)) kept = value;
  }
  return kept;
}

// A Feistel network shuffles the numbers below a power of four, and is applied again until one is below `limit`.
KG_FUNCTION u64 permuted(u64 i, u64 limit, u64 seed) {
  constexpr u64 kRounds = 6;
  int half = 1;
  while (1ULL << 2 * half < limit) ++half;
  const u64 mask = (1ULL << half) - 1;
  do {
    for (u64 round = 0; round < kRounds; ++round)
      i = (i & mask) << half | ((i >> half ^ random_bits(seed, (i & mask) * kRounds + round)) & mask);
  } while (i >= limit);
  return i;
}

// Offset `i` of those that cut `total` into `segments`. Halving at random shares gives lengths about as uneven as cuts
// at random places would, with no pass over the others.
KG_FUNCTION i64 offset_at(i64 i, i64 segments, i64 total, u64 seed) {
  i64 low = 0, high = segments, from = 0, to = total;
  while (i != low && i != high) {
    const i64 middle = (low + high) / 2;
    const u64 bits = random_bits(seed, u64(middle));
    const double mean = double(middle - low) / double(high - low);
    const double share = mean + (unit_interval(bits) - 0.5) * root(12 * mean * (1 - mean) / double(high - low + 1));
    const i64 cut = from + smaller(i64(larger(share, 0.0) * double(to - from + 1)), to - from);
    (i <= middle ? high : low) = middle;
    (i <= middle ? to : from) = cut;
  }
  return i == low ? from : to;
}

KG_FUNCTION double draw_arranged(const FillJob& job, i64 i) {
  i64 elements = 1;
  for (int dim = 0; dim < job.rank; ++dim) elements *= job.shape[dim];
  const bool by_rows = job.kind == FillJob::Offsets || job.b < double(elements);
  const i64 length = by_rows ? job.shape[job.rank - 1] : elements, at = i % length;
  const u64 seed = random_bits(job.seed, u64(i / length));
  if (job.kind == FillJob::Permutation) return double(permuted(u64(at), u64(job.b), seed));
  return double(offset_at(at, length - 1, i64(job.b) - i64(job.a) * (length - 1), seed) + i64(job.a) * at);
}

KG_FUNCTION double draw_element(const FillJob& job, i64 i) {
  if (job.kind >= FillJob::Permutation) return draw_arranged(job, i);
  const u64 bits = random_bits(job.seed, u64(i));
  const double value = job.comb.dims != 0 ? draw_comb(job, i, bits) : draw(job, bits);
  return job.sign == 0 ? value : job.sign + (job.sign > 0 ? magnitude(value) : -magnitude(value));
}

// An item is a block, which for most dtypes is one element.
KG_FUNCTION void fill_items(const FillJob& job, Range range) {
  const int values = values_in_block(job.dtype);
  const bool is_packed = is_block(job.dtype);
  for (i64 i = range.first; i < range.last; i += range.step) {
    if (!is_packed) {
      for (i64 at = i * values; at < (i + 1) * values; ++at) store(job.dtype, job.data, at, draw_element(job, at));
      continue;
    }
    const u64 bits = random_bits(job.seed, u64(i));
    u8* block = static_cast<u8*>(job.data) + i * bytes_in_block(job.dtype);
    for (int byte = 0; byte < bytes_in_block(job.dtype); ++byte)
      block[byte] = u8(random_bits(bits, u64(byte / 8)) >> (byte % 8 * 8));
    set_block_scales(job.dtype, block, bits);
  }
}

struct ScaleJob {
  void* data;
  DType dtype;
  double factor;
};

KG_FUNCTION void scale_items(const ScaleJob& job, Range range) {
  for (i64 i = range.first; i < range.last; i += range.step)
    store(job.dtype, job.data, i, job.factor * load(job.dtype, job.data, i));
}

}  // namespace kg
