// The passes of a merge sort and of an FFT, along rows.
#pragma once

#include "formula/portable/stage.h"

namespace kg {

constexpr i64 kMergedInAnItem = 32;

// An item is a part of a row. Equal keys keep their order.
KG_FUNCTION void merge_runs(const Pass& pass, i64 item) {
  const i64 first = kMergedInAnItem * peel(item, (pass.length + kMergedInAnItem - 1) / kMergedInAnItem);
  const SortEntry* from = static_cast<const SortEntry*>(pass.from) + item * pass.length;
  SortEntry* to = static_cast<SortEntry*>(pass.to) + item * pass.length;
  i64 left = 0, right = 0, middle = 0, end = 0;
  for (i64 at = first; at < smaller(first + kMergedInAnItem, pass.length); ++at) {
    if (at >= end) {
      // Finds how many of the entries before this one come from the left run.
      const i64 start = at & ~(2 * pass.width - 1), done = at - start;
      middle = smaller(start + pass.width, pass.length);
      end = smaller(middle + pass.width, pass.length);
      i64 low = larger<i64>(0, done - (end - middle)), high = smaller(done, middle - start);
      while (low < high) {
        const i64 tried = (low + high) / 2;
        const bool more = from[start + tried].key <= from[middle + done - 1 - tried].key;
        (more ? low : high) = more ? tried + 1 : tried;
      }
      left = start + low;
      right = middle + done - low;
    }
    to[at] = right >= end || (left < middle && from[left].key <= from[right].key) ? from[left++] : from[right++];
  }
}

KG_FUNCTION i64 sorted_index(const Pass& pass, i64 item) {
  return static_cast<const SortEntry*>(pass.from)[item].index;
}

// A kernel may have a neighbour here, with the neighbour's error.
KG_FUNCTION Bounded sorted_value(const Pass& pass, i64 item) {
  const i64 row = item - item % pass.length;
  const auto value_at = [&](i64 at) { return static_cast<const Bounded*>(pass.table)[row + sorted_index(pass, at)]; };
  Bounded own = value_at(item);
  for (i64 at = larger(item - 1, row); at <= smaller(item + 1, row + pass.length - 1); ++at) {
    const Bounded other = value_at(at);
    if (other.e > own.e && magnitude(other.v - own.v) <= kSafety * (other.e + own.e)) own.e = other.e;
  }
  return own;
}

struct Bin {
  double re, im, error_squares;
};

KG_FUNCTION Bin as_bin(Bounded re, Bounded im) { return {re.v, im.v, re.e * re.e + im.e * im.e}; }

KG_FUNCTION void set_twiddle(const Pass& pass, i64 item, bool inverse) {
  const double angle = (inverse ? 1 : -1) * 6.283185307179586 * double(item) / double(pass.length);
  static_cast<Bin*>(pass.table)[item] = {KG_MATH(cos)(angle), KG_MATH(sin)(angle), 0};
}

// Stockham's form, in which an item is one result. Errors are carried through the passes, as they are in a kernel, so
// that a strong tone or a mean adds to those of the bins that share its partial sums.
KG_FUNCTION void fft_pass(const Pass& pass, i64 item, const Rounding& r) {
  // For the twiddle factor, the product and the sum. The first is the most with a GPU's fast sin and cos.
  constexpr double kRoundingsInAPass = 3;
  const i64 span = pass.width * pass.radix, groups = pass.length / span;
  i64 row = item;
  const i64 bin = peel(row, span), group = peel(row, groups);
  const Bin* from = static_cast<const Bin*>(pass.from) + row * pass.length + group * pass.width + bin % pass.width;
  Bin sum{};
  double squares = 0;
  for (i64 t = 0, turn = 0; t < pass.radix; ++t, turn += turn + bin < span ? bin : bin - span) {
    const Bin x = from[t * groups * pass.width], w = static_cast<const Bin*>(pass.table)[turn * groups];
    sum = {sum.re + x.re * w.re - x.im * w.im, sum.im + x.re * w.im + x.im * w.re, sum.error_squares + x.error_squares};
    squares += x.re * x.re + x.im * x.im;
  }
  const double unit = kRoundingsInAPass * larger(r.unit, r.sum_unit) + r.wave_error;
  sum.error_squares += unit * unit * double(pass.radix) / 4 * (squares + sum.re * sum.re + sum.im * sum.im);
  static_cast<Bin*>(pass.to)[item] = sum;
}

// An item is a real or an imaginary part.
KG_FUNCTION Bounded fft_result(const Pass& pass, i64 item, bool inverse, const Rounding& r) {
  const Bin bin = static_cast<const Bin*>(pass.from)[item / 2];
  const double scale = inverse ? 1 / double(pass.length) : 1;
  return result(scale * (item % 2 == 0 ? bin.re : bin.im), scale * root(bin.error_squares), 1, r,
                !is_finite(bin.error_squares));
}

}  // namespace kg
