// Put before a user's CUDA source. It has the compiler describe a kernel's parameters, for the check of arguments.
#pragma once

struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace kgauge::signature {

// As Parameter::Kind.
constexpr int kPointer = 1, kInteger = 2, kFloat = 3, kStruct = 4;

// The type's place in DType, or -1.
template <typename T>
constexpr int kDType = -1;
template <>
inline constexpr int kDType<const double> = 0;
template <>
inline constexpr int kDType<const float> = 1;
template <>
inline constexpr int kDType<const __half> = 2;
template <>
inline constexpr int kDType<const __nv_bfloat16> = 3;
template <>
inline constexpr int kDType<const int> = 9;
template <>
inline constexpr int kDType<const unsigned> = 10;
template <>
inline constexpr int kDType<const long> = 11;
template <>
inline constexpr int kDType<const long long> = 11;

template <typename T>
struct Describe {
  static constexpr int kKind = __is_class(T) || __is_union(T)                 ? kStruct
                               : kDType<const T> == 0 || kDType<const T> == 1 ? kFloat
                                                                              : kInteger;
  static constexpr int kPointee = -1;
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
