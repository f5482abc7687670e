// Put before a user's CUDA source. It has the compiler describe a kernel's parameters, for the check of arguments.
#pragma once

struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace kgauge::signature {

// As Parameter::Kind.
constexpr int kPointer = 1, kInteger = 2, kFloat = 3, kStruct = 4;

// A dtype's name, of up to four letters, with the first in the lowest byte.
constexpr int letters(const char* name) { return *name == 0 ? 0 : *name | letters(name + 1) << 8; }

template <typename T>
constexpr int kDType = 0;
template <>
inline constexpr int kDType<const double> = letters("f64");
template <>
inline constexpr int kDType<const float> = letters("f32");
template <>
inline constexpr int kDType<const __half> = letters("f16");
template <>
inline constexpr int kDType<const __nv_bfloat16> = letters("bf16");
template <>
inline constexpr int kDType<const int> = letters("i32");
template <>
inline constexpr int kDType<const unsigned> = letters("u32");
template <>
inline constexpr int kDType<const long> = letters("i64");
template <>
inline constexpr int kDType<const long long> = letters("i64");

template <typename T>
struct Describe {
  static constexpr bool kIsFloat = kDType<const T> == letters("f64") || kDType<const T> == letters("f32");
  static constexpr int kKind = __is_class(T) || __is_union(T) ? kStruct : kIsFloat ? kFloat : kInteger;
  static constexpr int kPointee = 0;
};
template <typename T>
struct Describe<T*> {
  static constexpr int kKind = kPointer;
  static constexpr int kPointee = kDType<const T>;
};
template <typename T>
struct Describe<T* __restrict__> : Describe<T*> {};

template <typename Function>
struct Of;
// A kind and a pointee for each parameter.
template <typename... Parameters>
struct Of<void (*)(Parameters...)> {
  int kinds[sizeof...(Parameters) + 1] = {Describe<Parameters>::kKind...};
  int pointees[sizeof...(Parameters) + 1] = {Describe<Parameters>::kPointee...};
};

}  // namespace kgauge::signature
