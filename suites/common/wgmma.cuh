// Hopper's matrix instruction, by which a warpgroup multiplies 64 rows by a depth of 16 while it does other work.
//
// Of each 8 columns a thread holds four sums: two neighbours in the row lane / 4 of its warp's 16, and two 8 rows
// below.
#pragma once

#include "hopper.cuh"

// Describes a matrix that lies in swizzled rows of 128 bytes. `box_bytes` leads to the next 64 columns.
__device__ inline unsigned long describe(const void* start, unsigned long box_bytes = 16) {
  constexpr unsigned long kEightRowsBytes = 1024, kSwizzled = 1;
  return (shared_address(start) & 0x3FFFF) / 16 | box_bytes / 16 << 16 | kEightRowsBytes / 16 << 32 | kSwizzled << 62;
}

// The same matrix from `bytes` further on. Only the low word changes.
__device__ inline unsigned long advanced(unsigned long described, unsigned bytes) {
  return described >> 32 << 32 | (static_cast<unsigned>(described) + bytes / 16);
}

// clang-format off
#define SUMS_8(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                  "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS_32(i) SUMS_8(i), SUMS_8(i + 8), SUMS_8(i + 16), SUMS_8(i + 24)
#define TEN(t) "%" #t "0, %" #t "1, %" #t "2, %" #t "3, %" #t "4, %" #t "5, %" #t "6, %" #t "7, %" #t "8, %" #t "9, "
#define NAMES_32 TEN() TEN(1) TEN(2) "%30, %31"
#define NAMES_64 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60, %61, %62, %63"
#define NAMES_128 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
                  "%120, %121, %122, %123, %124, %125, %126, %127"
#define WGMMA_OF(type, columns, names, flag, operands, ...) asm volatile( \
    "{ .reg .pred add; setp.ne.b32 add, " flag ", 0; wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." type "." type \
    " {" names "}, " operands "; }" : __VA_ARGS__)
#define WGMMA(columns, ...) \
  if constexpr (kSums == (columns) / 2 && kIsHalf<T>) WGMMA_OF("f16", columns, __VA_ARGS__); \
  if constexpr (kSums == (columns) / 2 && !kIsHalf<T>) WGMMA_OF("bf16", columns, __VA_ARGS__)

// Starts d = a b, or d += a b, for 64, 128 or 256 columns. a is row-major. So is b, or else its transpose is.
template <typename T, bool kRowMajorB, int kSums>
__device__ void start_product(float (&d)[kSums], unsigned long a, unsigned long b, bool add) {
#define INPUTS "r"(int(add)), "l"(a), "l"(b), "n"(int(kRowMajorB))
  WGMMA(64, NAMES_32, "%32", "%33, %34, add, 1, 1, 0, %35", SUMS_32(0) : INPUTS);
  WGMMA(128, NAMES_64, "%64", "%65, %66, add, 1, 1, 0, %67", SUMS_32(0), SUMS_32(32) : INPUTS);
  WGMMA(256, NAMES_128, "%128", "%129, %130, add, 1, 1, 0, %131",
        SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96) : INPUTS);
#undef INPUTS
}

// Starts d += a b for 64 or 128 columns of a row-major b. a is in registers, in pairs that lie as sums do.
template <typename T, int kSums>
__device__ void start_product(float (&d)[kSums], const unsigned* a, unsigned long b) {
#define INPUTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)
  WGMMA(64, NAMES_32, "1", "{%32, %33, %34, %35}, %36, add, 1, 1, 1", SUMS_32(0) : INPUTS);
  WGMMA(128, NAMES_64, "1", "{%64, %65, %66, %67}, %68, add, 1, 1, 1", SUMS_32(0), SUMS_32(32) : INPUTS);
#undef INPUTS
}
// clang-format on

// Keeps the compiler from moving work on these registers across this point.
template <int kSums>
__device__ void pin(float (&d)[kSums]) {
#pragma unroll
  for (float& sum : d) asm volatile("" : "+f"(sum)::"memory");
}

__device__ inline void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void close_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
// Until all but the last kPending groups are done.
template <int kPending>
__device__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}
