// As much of the Metal Shading Language as kgauge's kernels use, in plain C++. It is compiled only at run time.
#pragma once

#include "device/metal/stand_in/shim/abi.h"

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
using size_t = unsigned long;
using int64_t = long;
using uint32_t = unsigned;
using half = _Float16;

namespace metal {

// As in Metal, one kind of vector becomes another only when that is asked for.
template <typename T, int N>
struct vec;
#define KGAUGE_VECTOR(N, ...)                                      \
  template <typename T>                                            \
  struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec<T, N> {         \
    T __VA_ARGS__;                                                 \
    vec() = default;                                               \
    explicit vec(T all) {                                          \
      for (int i = 0; i < N; ++i) (*this)[i] = all;                \
    }                                                              \
    template <typename U>                                          \
    explicit vec(vec<U, N> other) {                                \
      for (int i = 0; i < N; ++i) (*this)[i] = T(other[i]);        \
    }                                                              \
    T& operator[](int i) { return reinterpret_cast<T*>(this)[i]; } \
  };
KGAUGE_VECTOR(2, x, y)
KGAUGE_VECTOR(3, x, y, z)
KGAUGE_VECTOR(4, x, y, z, w)

// Metal has no mixed forms, so a call with two types is as much a mistake here as it is there.
template <typename T>
T max(T a, T b) {
  return a > b ? a : b;
}
template <typename T>
T min(T a, T b) {
  return a < b ? a : b;
}

#define KGAUGE_ELEMENTWISE(name, Result, expression) \
  template <typename T, int N>                       \
  vec<Result, N> name(vec<T, N> a, vec<T, N> b) {    \
    vec<Result, N> c;                                \
    for (int i = 0; i < N; ++i) c[i] = (expression); \
    return c;                                        \
  }
KGAUGE_ELEMENTWISE(operator+, T, a[i] + b[i])
KGAUGE_ELEMENTWISE(operator-, T, a[i] - b[i])
KGAUGE_ELEMENTWISE(operator*, T, a[i] * b[i])
KGAUGE_ELEMENTWISE(operator&, T, a[i] & b[i])
KGAUGE_ELEMENTWISE(operator==, bool, a[i] == b[i])
KGAUGE_ELEMENTWISE(max, T, max(a[i], b[i]))

template <typename T, int N>
vec<T, N> fma(vec<T, N> a, vec<T, N> b, vec<T, N> c) {
  return a * b + c;
}
inline bool all(vec<bool, 4> v) { return v.x && v.y && v.z && v.w; }
inline float abs(float x) { return __builtin_fabsf(x); }
inline float exp(float x) { return __builtin_expf(x); }
inline float exp2(float x) { return __builtin_exp2f(x); }
inline float sin(float x) { return __builtin_sinf(x); }
inline float cos(float x) { return __builtin_cosf(x); }
namespace fast = metal;
namespace precise = metal;
inline float rsqrt(float x) { return 1 / __builtin_sqrtf(x); }

enum class mem_flags { mem_none, mem_device, mem_threadgroup };
inline void (*kgauge_barrier)();
inline void threadgroup_barrier(mem_flags /*flags*/) { kgauge_barrier(); }

// Each of a SIMD-group's 32 threads owns two neighbours in a row. It also loads the row and the columns that it would
// get from the others, so a product can be added to and stored, but not multiplied again.
inline unsigned kgauge_thread;
struct simdgroup_float8x8 {
  float own[2], row[8], columns[8][2];

  static unsigned own_row() { return kgauge_thread % 32 / 4; }
  static unsigned own_column() { return kgauge_thread % 4 * 2; }
};
template <typename T, int kColumns, int kRows>
simdgroup_float8x8 make_filled_simdgroup_matrix(T value) {
  static_assert(sizeof(T) == sizeof(float) && kColumns == 8 && kRows == 8);
  return {{value, value}, {__builtin_nanf("")}, {{__builtin_nanf("")}}};
}
inline void simdgroup_load(simdgroup_float8x8& to, const float* from, ulong row_length) {
  for (int i = 0; i < 8; ++i) {
    to.row[i] = from[to.own_row() * row_length + i];
    for (int j = 0; j < 2; ++j) to.columns[i][j] = from[i * row_length + to.own_column() + j];
  }
  for (int j = 0; j < 2; ++j) to.own[j] = to.row[to.own_column() + j];
}
inline void simdgroup_store(const simdgroup_float8x8& from, float* to, ulong row_length) {
  for (int j = 0; j < 2; ++j) to[from.own_row() * row_length + from.own_column() + j] = from.own[j];
}
inline void simdgroup_multiply_accumulate(simdgroup_float8x8& d, const simdgroup_float8x8& a,
                                          const simdgroup_float8x8& b, const simdgroup_float8x8& c) {
  for (int j = 0; j < 2; ++j) {
    float sum = c.own[j];
    for (int i = 0; i < 8; ++i) sum += a.row[i] * b.columns[i][j];
    d.own[j] = sum;
  }
  d.row[0] = d.columns[0][0] = __builtin_nanf("");
}

}  // namespace metal

template <typename To, typename From>
To as_type(From from) {
  return __builtin_bit_cast(To, from);
}

using float4 = metal::vec<float, 4>;
using uint2 = metal::vec<uint, 2>;
using uint3 = metal::vec<uint, 3>;
using uint4 = metal::vec<uint, 4>;
constexpr float MAXFLOAT = __FLT_MAX__;

namespace shim {

// MTLDataType. Anything else counts as a struct.
template <typename T>
constexpr unsigned long kDataType = 1;
#define KGAUGE_DATA_TYPE(T, number) \
  template <>                       \
  constexpr unsigned long kDataType<T> = number;
KGAUGE_DATA_TYPE(float, 3)
KGAUGE_DATA_TYPE(half, 16)
KGAUGE_DATA_TYPE(int, 29)
KGAUGE_DATA_TYPE(uint, 33)
KGAUGE_DATA_TYPE(short, 37)
KGAUGE_DATA_TYPE(ushort, 41)
KGAUGE_DATA_TYPE(char, 45)
KGAUGE_DATA_TYPE(uchar, 49)
KGAUGE_DATA_TYPE(bool, 53)
KGAUGE_DATA_TYPE(long, 81)
KGAUGE_DATA_TYPE(ulong, 85)

template <typename T, bool kWritable>
struct Pointee {
  static void describe(Parameter& p) { p.writable = kWritable, p.size_bytes = sizeof(T), p.data_type = kDataType<T>; }
};
template <typename T>
struct Pointee<const T, true> : Pointee<T, false> {};

// A position.
template <typename T>
struct Passed {
  static void describe(Parameter& p) { p.by_value = true; }
  static T from(void* numbers) { return *static_cast<T*>(numbers); }
};
template <typename T>
struct Passed<T*> : Pointee<T, true> {
  static T* from(void* memory) { return static_cast<T*>(memory); }
};
template <typename T>
struct Passed<T&> : Pointee<T, true> {
  static T& from(void* memory) { return *static_cast<T*>(memory); }
};

template <unsigned long...>
struct Places {};

template <auto kFunction, typename... Types>
Kernel kernel_of(void (*)(Types...), const char* name, Parameter* parameters) {
  Parameter* next = parameters;
  (Passed<Types>::describe(*next++), ...);
  const auto run = [](void* const* arguments) {
    [&]<unsigned long... kPlaces>(Places<kPlaces...>) { kFunction(Passed<Types>::from(arguments[kPlaces])...); }
    (Places<__integer_pack(sizeof...(Types))...>{});
  };
  return {name, run, parameters, sizeof...(Types)};
}

}  // namespace shim
