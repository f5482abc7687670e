// Put before a user's host code. It lets the generated caller pass what has no one spelling in C++.
#pragma once

namespace kgauge {

template <bool>
struct OnlyIf {};
template <>
struct OnlyIf<true> {
  using Type = int;
};

// Marks the float types, by their const names, so that a pointer to one never passes for a pointer to another.
template <typename T>
inline constexpr bool kIsFloat = false;
template <>
inline constexpr bool kIsFloat<const double> = true;

// A tensor of f16, bf16, fp8, bool, 8-bit or 64-bit integers or blocks: projects have their own types for these.
// It converts to a pointer to any type of the element's size. A size of 0 stands for packed or complex values,
// and allows any type.
template <typename Element, int Size>
struct LoosePointer {
  void* address;

  operator Element*() const { return static_cast<Element*>(address); }
  template <typename T, typename OnlyIf<Size == 0 || (sizeof(T) == Size && !kIsFloat<const T>)>::Type = 0>
  operator T*() const {
    return static_cast<T*>(address);
  }
};

// Converts to any struct of the right size.
template <int Size>
struct LooseStruct {
  const void* bytes;

  template <typename T, typename OnlyIf<sizeof(T) == Size&& __is_class(T)>::Type = 0>
  operator T() const {
    alignas(T) unsigned char copy[Size];
    __builtin_memcpy(copy, bytes, Size);
    using Aliasing [[gnu::may_alias]] = T;
    return *reinterpret_cast<Aliasing*>(copy);
  }
};

// Calls `exact` if it takes these arguments. Otherwise `loose` gets a way to call, and only then is compiled.
template <typename Exact, typename Loose, typename... Arguments>
auto first_that_fits(int /*preferred*/, Exact exact, Loose /*loose*/, Arguments... arguments)
    -> decltype(exact(arguments...)) {
  exact(arguments...);
}
template <typename Exact, typename Loose, typename... Arguments>
void first_that_fits(long /*fallback*/, Exact /*exact*/, Loose loose, Arguments... /*arguments*/) {
  loose([](auto function, auto... arguments) { function(arguments...); });
}

}  // namespace kgauge
