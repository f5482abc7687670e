// double if it is to be slow, and float if not.
#pragma once

template <bool kSlow>
struct RealOf {
  using Type = float;
};
template <>
struct RealOf<true> {
  using Type = double;
};
template <bool kSlow>
using Real = typename RealOf<kSlow>::Type;
