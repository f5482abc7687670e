// Visits every member of an aggregate, without the lists that the serialisation itself goes by.
#pragma once

#include <type_traits>
#include <utility>

namespace kgauge {

struct AnyMember {
  template <typename T>
  operator T() const;
};

template <typename T, typename... Given>
constexpr size_t member_count() {
  if constexpr (requires { T{Given{}..., AnyMember{}}; }) {
    return member_count<T, Given..., AnyMember>();
  } else {
    return sizeof...(Given);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KGAUGE_WITH_MEMBERS(count, ...) \
  if constexpr (kCount == count) {      \
    auto& [__VA_ARGS__] = object;       \
    visit(__VA_ARGS__);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <typename T, typename Visit>
void with_members(T& object, const Visit& visit) {
  constexpr size_t kCount = member_count<T>();
  static_assert(kCount >= 1 && kCount <= 36, "add a line below");
  KGAUGE_WITH_MEMBERS(1, a)
  KGAUGE_WITH_MEMBERS(2, a, b)
  KGAUGE_WITH_MEMBERS(3, a, b, c)
  KGAUGE_WITH_MEMBERS(4, a, b, c, d)
  KGAUGE_WITH_MEMBERS(5, a, b, c, d, e)
  KGAUGE_WITH_MEMBERS(6, a, b, c, d, e, f)
  KGAUGE_WITH_MEMBERS(7, a, b, c, d, e, f, g)
  KGAUGE_WITH_MEMBERS(8, a, b, c, d, e, f, g, h)
  KGAUGE_WITH_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  KGAUGE_WITH_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  KGAUGE_WITH_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  KGAUGE_WITH_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  KGAUGE_WITH_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  KGAUGE_WITH_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  KGAUGE_WITH_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  KGAUGE_WITH_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  KGAUGE_WITH_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  KGAUGE_WITH_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  KGAUGE_WITH_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  KGAUGE_WITH_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  KGAUGE_WITH_MEMBERS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  KGAUGE_WITH_MEMBERS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  KGAUGE_WITH_MEMBERS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  KGAUGE_WITH_MEMBERS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  KGAUGE_WITH_MEMBERS(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
  KGAUGE_WITH_MEMBERS(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z)
  KGAUGE_WITH_MEMBERS(27, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A)
  KGAUGE_WITH_MEMBERS(28, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B)
  KGAUGE_WITH_MEMBERS(29, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C)
  KGAUGE_WITH_MEMBERS(30, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D)
  KGAUGE_WITH_MEMBERS(31, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E)
  KGAUGE_WITH_MEMBERS(32, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E,
                      F)
  KGAUGE_WITH_MEMBERS(33, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E,
                      F, G)
  KGAUGE_WITH_MEMBERS(34, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E,
                      F, G, H)
  KGAUGE_WITH_MEMBERS(35, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E,
                      F, G, H, I)
  KGAUGE_WITH_MEMBERS(36, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E,
                      F, G, H, I, J)
}

}  // namespace kgauge
