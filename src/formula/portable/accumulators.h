// What a reduction carries from term to term. Each can take a term, merge with another, and give its result.
#pragma once

#include "formula/portable/functions.h"

namespace kg {

struct Sum {
  double total = 0, squares = 0, error_squares = 0;
  double terms = 0;  // those that are not zero: adding zero is exact

  KG_FUNCTION void take(Bounded t) { merge({t.v, t.v * t.v, t.e * t.e, t.v != 0 ? 1.0 : 0.0}); }
  KG_FUNCTION void merge(const Sum& other) {
    total += other.total;
    squares += other.squares;
    error_squares += other.error_squares;
    terms += other.terms;
  }
  // The terms' own errors add as a root of squares, but a share of them may be one common factor, which scales the
  // total. The partial sums are of the size of the root of the squares, or of the total.
  [[nodiscard]] KG_FUNCTION Bounded finish(const Rounding& r) const {
    const double inherited = root(error_squares) * (1 + (squares > 0 ? magnitude(total) / root(squares) : 0));
    const double chain = smaller(terms, r.chain);
    const double growth = larger(r.sum_factor * root(chain), r.correlated * chain / kSafety);
    const double e = inherited + growth * r.sum_unit * (root(squares) + magnitude(total)) + r.tiny * root(terms);
    return within_range(settle(total, e, !is_finite(error_squares)), r);
  }
};

// A sum that leads only to a step. It cannot round, in any order, while its terms are small multiples of a sixteenth.
struct TightSum {
  Sum sum;
  double sixteenths = 0;

  KG_FUNCTION void take(Bounded t) {
    sum.take(t);
    sixteenths += t.e == 0 && is_whole(16 * t.v) ? 16 * magnitude(t.v) : infinity();
  }
  KG_FUNCTION void merge(const TightSum& other) {
    sum.merge(other.sum);
    sixteenths += other.sixteenths;
  }
  [[nodiscard]] KG_FUNCTION Bounded finish(const Rounding& r) const {
    return sixteenths * r.sum_unit <= 1 ? Bounded{sum.total, 0} : sum.finish(r);
  }
};

KG_FUNCTION i64 as_value(i64 /*kind*/, double v) {
  return v > 0 ? i64(highest_integer(DType::I64)) : lowest_integer(DType::I64);
}
KG_FUNCTION Bounded as_value(Bounded /*kind*/, double v) { return {v, 0}; }

// T is Bounded or i64.
template <typename T, bool kLargest>
struct Extreme {
  T best = as_value(T{}, kLargest ? -infinity() : infinity());

  KG_FUNCTION void take(T t) { best = kLargest ? maximum(best, t) : minimum(best, t); }
  KG_FUNCTION void merge(const Extreme& other) { take(other.best); }
  [[nodiscard]] KG_FUNCTION T finish(const Rounding& /*unused*/) const { return best; }
};

struct IntegerSum {
  i64 total = 0;

  KG_FUNCTION void take(i64 t) { total = add(total, t); }
  KG_FUNCTION void merge(const IntegerSum& other) { take(other.total); }
  [[nodiscard]] KG_FUNCTION i64 finish(const Rounding& /*unused*/) const { return total; }
};

struct Product {
  Bounded product{1, 0};
  double terms = 0;

  KG_FUNCTION void take(Bounded t) { merge({t, 1}); }
  KG_FUNCTION void merge(const Product& other) {
    product = multiply(product, other.product, Rounding{});
    terms += other.terms;
  }
  [[nodiscard]] KG_FUNCTION Bounded finish(const Rounding& r) const {
    return result(product.v, product.e, larger(2 * root(terms), r.correlated * terms / kSafety), r,
                  is_unknown(product));
  }
};

struct IntegerProduct {
  i64 product = 1;

  KG_FUNCTION void take(i64 t) { product = multiply(product, t); }
  KG_FUNCTION void merge(const IntegerProduct& other) { take(other.product); }
  [[nodiscard]] KG_FUNCTION i64 finish(const Rounding& /*unused*/) const { return product; }
};

// Keys that order as the values do, or the other way. NaN is the largest, as in PyTorch.
KG_FUNCTION u64 sort_key(i64 value, bool descending) { return u64(flipped(value)) ^ (descending ? ~0ULL : 0); }
KG_FUNCTION u64 sort_key(Bounded value, bool descending) {
  const i64 bits = i64(bits_of(is_nan(value.v) ? not_a_number() : value.v + 0.0));
  return sort_key(bits < 0 ? flipped(~bits) : bits, descending);
}

struct SortEntry {
  u64 key;
  i64 index;
};

// The first index of the least key, or -1 if there is no term.
struct ArgExtreme {
  SortEntry best{~0ULL, -1};

  KG_FUNCTION void take(SortEntry t) {
    if (t.key < best.key || (t.key == best.key && u64(t.index) < u64(best.index))) best = t;
  }
  KG_FUNCTION void merge(const ArgExtreme& other) { take(other.best); }
  [[nodiscard]] KG_FUNCTION i64 finish(const Rounding& /*unused*/) const { return best.index; }
};

}  // namespace kg
