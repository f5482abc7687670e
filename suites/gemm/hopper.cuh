// The Hopper instructions that wgmma.cu uses: barriers in shared memory, the copy engine (TMA), and wgmma.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <type_traits>

#include "../common/pack.cuh"

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// It completes a phase when all arrivals, and all announced bytes, have come.
struct Barrier {
  uint64_t state;

  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals));
  }
  __device__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  // At this barrier's twin in a block of the cluster.
  __device__ void arrive_in(int block) {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::
            "r"(shared_address(this)),
        "r"(block)
        : "memory");
  }
  __device__ void wait(unsigned parity) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::"r"(
            shared_address(this)),
        "r"(parity)
        : "memory");
  }
};

__device__ inline void sync_cluster() {
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
__device__ inline void sync_warpgroup(int group) { asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory"); }

// Elements outside the matrix are read as zeros, and are not written.
__device__ inline void load_box(void* to, const CUtensorMap& map, int row, int column, Barrier& arrived) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          shared_address(to)),
      "l"(&map), "r"(column), "r"(row), "r"(shared_address(&arrived))
      : "memory");
}
// To the same place in each block of the cluster whose bit is set.
__device__ inline void broadcast_box(void* to, const CUtensorMap& map, int row, int column, Barrier& arrived,
                                     uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(to)),
      "l"(&map), "r"(column), "r"(row), "r"(shared_address(&arrived)), "h"(blocks)
      : "memory");
}
__device__ inline void store_box(const void* from, const CUtensorMap& map, int row, int column) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;" ::"l"(
          &map),
      "r"(column), "r"(row), "r"(shared_address(from))
      : "memory");
}
// Until all but the last kPending stores of this thread have read their shared memory.
template <int kPending>
__device__ void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}
// Lets the copy engine see what this thread has written to shared memory.
__device__ inline void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Writes a warp's 16 by 16 sums. Each thread names one row of 16 bytes.
template <typename T>
__device__ void store_matrices(void* row, const float* sums) {
  Pack<T> pack;
  for (int i = 0; i < 8; i += 2) round_pair(pack.lane + i, sums[i], sums[i + 1]);
  const auto* words = reinterpret_cast<const unsigned*>(&pack);
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

// Describes to wgmma a matrix that lies in swizzled rows of 128 bytes. `box_bytes` leads to the next 64 columns.
__device__ inline uint64_t describe(const void* start, int box_bytes) {
  constexpr uint64_t kEightRowsBytes = 1024, kSwizzled = 1;
  return (shared_address(start) & 0x3FFFF) / 16 | box_bytes / 16 << 16 | kEightRowsBytes / 16 << 32 | kSwizzled << 62;
}

// clang-format off
#define SUMS_8(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                  "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS_32(i) SUMS_8(i), SUMS_8(i + 8), SUMS_8(i + 16), SUMS_8(i + 24)
#define TEN(t) "%" #t "0, %" #t "1, %" #t "2, %" #t "3, %" #t "4, %" #t "5, %" #t "6, %" #t "7, %" #t "8, %" #t "9, "
#define WGMMA_64(type) asm volatile( \
    "{ .reg .pred add; setp.ne.b32 add, %34, 0; wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type \
    " {" TEN() TEN(1) TEN(2) "%30, %31}, %32, %33, add, 1, 1, 0, 1; }" \
    : SUMS_32(0) : "l"(a), "l"(b), "r"(int(add)))
#define WGMMA_256(type) asm volatile( \
    "{ .reg .pred add; setp.ne.b32 add, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type \
    " {" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
    "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, add, 1, 1, 0, 1; }" \
    : SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96) : "l"(a), "l"(b), "r"(int(add)))
// clang-format on

// A warpgroup starts d = a b, or d += a b, for 64 rows, a depth of 16, and 64 or 256 columns. Both are row-major.
template <typename T, int kSums>
__device__ void start_product(float (&d)[kSums], uint64_t a, uint64_t b, bool add) {
  constexpr bool kHalf = std::is_same_v<T, __half>;
  if constexpr (kSums == 32 && kHalf) WGMMA_64("f16");
  if constexpr (kSums == 32 && !kHalf) WGMMA_64("bf16");
  if constexpr (kSums == 128 && kHalf) WGMMA_256("f16");
  if constexpr (kSums == 128 && !kHalf) WGMMA_256("bf16");
}

__device__ inline void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void close_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
// Until all but the last kPending groups are done. Naming the sums keeps the compiler from reading them earlier.
template <int kPending, int kSums>
__device__ void await_products(float (&d)[kSums]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
  if constexpr (kPending == 0) {
#pragma unroll
    for (float& sum : d) asm volatile("" : "+f"(sum));
  }
}
