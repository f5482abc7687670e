// Put before a user's CUDA source. It has the compiler describe a kernel's parameters, for the check of arguments.
#pragma once

struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace kgauge::signature {

// As Parameter::Kind.
constexpr int kPointer = 1, kInteger = 2, kFloat = 3, kStruct = 4;

// A dtype's name, of up to four letters, with the first in the lowest byte.
template <char kFirst, char kSecond, char kThird, char kFourth = 0>
constexpr int kLetters = kFirst | kSecond << 8 | kThird << 16 | kFourth << 24;

template <typename T>
constexpr int kDType = 0;
template <>
inline constexpr int kDType<const double> = kLetters<'f', '6', '4'>;
template <>
inline constexpr int kDType<const float> = kLetters<'f', '3', '2'>;
template <>
inline constexpr int kDType<const __half> = kLetters<'f', '1', '6'>;
template <>
inline constexpr int kDType<const __nv_bfloat16> = kLetters<'b', 'f', '1', '6'>;
template <>
inline constexpr int kDType<const int> = kLetters<'i', '3', '2'>;
template <>
inline constexpr int kDType<const unsigned> = kLetters<'u', '3', '2'>;
template <>
inline constexpr int kDType<const long> = kLetters<'i', '6', '4'>;
template <>
inline constexpr int kDType<const long long> = kLetters<'i', '6', '4'>;

template <typename T>
struct Describe {
  static constexpr bool kIsFloat =
      kDType<const T> == kLetters<'f', '6', '4'> || kDType<const T> == kLetters<'f', '3', '2'>;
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
