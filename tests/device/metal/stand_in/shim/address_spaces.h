// The same part of the language as metal_shim.h, as declarations for clang. Its OpenCL address spaces do not convert
// into one another, as Metal's do not. A class could not be read from one, so the vectors are clang's own.
#pragma once

#define kernel
#define device __attribute__((opencl_global))
#define threadgroup __attribute__((opencl_local))
#define constant const __attribute__((opencl_constant))
#define thread

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
using half = float;  // clang converts only between vectors of one size

namespace metal {

template <typename T, int N>
using vec = T __attribute__((ext_vector_type(N)));

template <typename T>
T max(T a, T b);
template <typename T>
T min(T a, T b);
template <typename T>
T fma(T a, T b, T c);
template <typename T>
bool all(T v);
float abs(float x);
float exp(float x);
float rsqrt(float x);

enum class mem_flags { mem_none, mem_device, mem_threadgroup };
void threadgroup_barrier(mem_flags flags);

struct simdgroup_float8x8 {};
template <typename T, int kColumns, int kRows>
simdgroup_float8x8 make_filled_simdgroup_matrix(T value);
void simdgroup_load(simdgroup_float8x8& to, threadgroup const float* from, ulong row_length);
void simdgroup_store(simdgroup_float8x8 from, threadgroup float* to, ulong row_length);
void simdgroup_multiply_accumulate(simdgroup_float8x8& d, simdgroup_float8x8 a, simdgroup_float8x8 b,
                                   simdgroup_float8x8 c);

}  // namespace metal

template <typename To, typename From>
To as_type(From from);

using float4 = metal::vec<float, 4>;
using uint2 = metal::vec<uint, 2>;
using uint3 = metal::vec<uint, 3>;
using uint4 = metal::vec<uint, 4>;
constexpr float MAXFLOAT = __FLT_MAX__;
