// The C++ subset that builds unchanged into kgauge, through the system compiler at run time, and through NVRTC.
// It includes no header, which keeps run-time compiles short.
#pragma once

#ifdef __CUDACC__
#define KG_FUNCTION __device__ inline
#define KG_TABLE __device__ const
#define KG_MATH(name) ::name
// Defines an entry point that runs `body(params, range)` over `count` items, spread over all lanes.
#define KG_ROUTINE(name, Params, body)                                          \
  extern "C" __global__ void __launch_bounds__(256) name(Params p, kg::i64 n) { \
    const kg::i64 lane = kg::i64(blockIdx.x) * blockDim.x + threadIdx.x;        \
    body(p, kg::Range{lane, n, kg::i64(gridDim.x) * blockDim.x});               \
  }
#else
#define KG_FUNCTION inline
#define KG_TABLE inline constexpr
#define KG_MATH(name) __builtin_##name
#define KG_ROUTINE(name, Params, body)                               \
  extern "C" void name(const void* p, kg::i64 first, kg::i64 last) { \
    const Params params = *static_cast<const Params*>(p);            \
    body(params, kg::Range{first, last, 1});                         \
  }
#endif

namespace kg {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

// The items that one lane of a routine handles.
struct Range {
  i64 first, last, step;
};

#ifdef __CUDACC__
KG_FUNCTION u64 bits_of(double x) { return u64(__double_as_longlong(x)); }
KG_FUNCTION double from_bits(u64 bits) { return __longlong_as_double(i64(bits)); }
KG_FUNCTION void atomic_add(u64* target, u64 value) { atomicAdd(target, value); }
KG_FUNCTION void atomic_add(double* target, double value) { atomicAdd(target, value); }
KG_FUNCTION void atomic_max(u64* target, u64 value) { atomicMax(target, value); }
// An atomic_add that every lane makes, which spares the device all but one in 32 of them.
KG_FUNCTION void add_from_all_lanes(double* target, double value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0U, value, step);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(target, value);
}
#else
KG_FUNCTION u64 bits_of(double x) { return __builtin_bit_cast(u64, x); }
KG_FUNCTION double from_bits(u64 bits) { return __builtin_bit_cast(double, bits); }
template <typename T, typename Update>
KG_FUNCTION void atomic_update(T* target, Update update) {
  T seen;
  __atomic_load(target, &seen, __ATOMIC_RELAXED);
  for (T wanted = update(seen);
       !__atomic_compare_exchange(target, &seen, &wanted, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {
    wanted = update(seen);
  }
}
template <typename T>
KG_FUNCTION void atomic_add(T* target, T value) {
  atomic_update(target, [value](T seen) { return seen + value; });
}
KG_FUNCTION void atomic_max(u64* target, u64 value) {
  atomic_update(target, [value](u64 seen) { return seen > value ? seen : value; });
}
KG_FUNCTION void add_from_all_lanes(double* target, double value) { atomic_add(target, value); }
#endif

template <typename T>
KG_FUNCTION T larger(T a, T b) {
  return a > b ? a : b;
}
template <typename T>
KG_FUNCTION T smaller(T a, T b) {
  return a < b ? a : b;
}
KG_FUNCTION double infinity() { return from_bits(0x7FF0000000000000ULL); }
KG_FUNCTION double not_a_number() { return from_bits(0x7FF8000000000000ULL); }
KG_FUNCTION double magnitude(double x) { return KG_MATH(fabs)(x); }
KG_FUNCTION double root(double x) { return KG_MATH(sqrt)(x); }
KG_FUNCTION bool is_nan(double x) { return x != x; }  // NOLINT(misc-redundant-expression)
KG_FUNCTION bool is_finite(double x) { return magnitude(x) < infinity(); }
KG_FUNCTION double power_of_two(int exponent) { return from_bits(u64(exponent + 1023) << 52); }

}  // namespace kg
