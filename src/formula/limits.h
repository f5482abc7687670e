// What a reduction's condition says of the range of an index, so that the work follows the live terms.
#pragma once

#include "formula/formula.h"

namespace kgauge {

// The index is at least each of `first`, and below each of `end`.
struct Limits {
  std::vector<Node> first, end;
};
// Of one of a Reduce's indices, from those that are bound outside it.
Limits limits_of(const Node& reduction, int index);

// A running reduction, whose terms are the same for every result.
struct Scan {
  int along;      // the index of the results
  int64_t shift;  // the terms lie below this index plus the shift, or if backwards from there on
  bool backwards;
  Node reduction;  // without that condition
};
std::optional<Scan> as_scan(const Node& reduction);

// A reduction over offsets[r] <= k < offsets[r + 1], in which each term belongs to one result.
struct Segments {
  int along, over;  // r and k
  Node first;       // offsets[r]
};
std::optional<Segments> as_segments(const Node& reduction);

// For one result of a node that binds indices, on average.
double terms_for_a_result(const Formula& formula, const Node& node);

}  // namespace kgauge
