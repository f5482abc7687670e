// Hopper's barriers in shared memory, and its copy engine (TMA).
#pragma once

#include "pack.cuh"

// What a spec's `tma` argument passes. Each one here is of planes of rows, moved in swizzled boxes of kBox columns.
struct alignas(64) TensorMap {
  char opaque[128];
};

constexpr int kBox = 64;  // 16-bit elements in a swizzled row of 128 bytes
template <int kRows>
using Box = unsigned short[kRows][kBox];

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// It completes a phase when all arrivals, and all announced bytes, have come.
struct Barrier {
  unsigned long state;

  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals));
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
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

// A place in a ring of stages. Its parity flips with each lap.
template <int kStages>
struct Cursor {
  unsigned stage = 0, parity = 0;

  __device__ void advance() {
    if (++stage == kStages) stage = 0, parity ^= 1;
  }
};

// After this, every block of the cluster and the copy engine may use the barriers that were just initialised.
template <int kBlocks>
__device__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  if constexpr (kBlocks == 1) __syncthreads();
  if constexpr (kBlocks > 1) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
__device__ inline void sync_warpgroup(int group) { asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory"); }

__device__ inline void prefetch_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

struct Corner {
  int plane, row, column;
};

// Elements outside the tensor are read as zeros, and are not written.
__device__ inline void load_box(void* to, const TensorMap& map, Corner at, Barrier& arrived) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::
          "r"(shared_address(to)),
      "l"(&map), "r"(at.column), "r"(at.row), "r"(at.plane), "r"(shared_address(&arrived))
      : "memory");
}
// To the same place in each block of the cluster whose bit is set.
__device__ inline void broadcast_box(void* to, const TensorMap& map, Corner at, Barrier& arrived,
                                     unsigned short blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.column), "r"(at.row), "r"(at.plane), "r"(shared_address(&arrived)), "h"(blocks)
      : "memory");
}
__device__ inline void store_box(const void* from, const TensorMap& map, Corner at) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4]; cp.async.bulk.commit_group;" ::
          "l"(&map),
      "r"(at.column), "r"(at.row), "r"(at.plane), "r"(shared_address(from))
      : "memory");
}
// Until all but the last kPending stores of this thread have read their shared memory.
template <int kPending>
__device__ void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}

// Rounds a warpgroup's sums into shared memory, 64 columns at a time, and leaves the rest to the copy engine.
template <typename T, int kOutboxes, int kSums>
__device__ void write_sums(Box<64> (&outboxes)[kOutboxes], const float (&sums)[kSums], const TensorMap& map,
                           Corner at) {
  constexpr int kBoxes = kSums * 2 / kBox;
  static_assert(kBoxes % kOutboxes == 0);
  const int group = threadIdx.x / 128, lane = threadIdx.x % 32, row = threadIdx.x % 128 / 32 * 16 + lane % 16;
#pragma unroll
  for (int j = 0; j < kBoxes; ++j) {
    Box<64>& box = outboxes[j % kOutboxes];
    if (threadIdx.x % 128 == 0) await_stores<kOutboxes - 1>();
    sync_warpgroup(group);
#pragma unroll
    for (int i = 0; i < kBox / 16; ++i) {
      // A warp writes 16 by 16 sums, and each thread names one row of 16 bytes.
      const float* own = sums + j * kBox / 2 + 8 * i;
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       shared_address(&box[row][((2 * i + lane / 16) ^ row % 8) * 8])),
                   "r"(pair_bits<T>(own[0], own[1])), "r"(pair_bits<T>(own[2], own[3])),
                   "r"(pair_bits<T>(own[4], own[5])), "r"(pair_bits<T>(own[6], own[7]))
                   : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");  // for the copy engine to see them
    sync_warpgroup(group);
    if (threadIdx.x % 128 == 0) store_box(box, map, {at.plane, at.row, at.column + j * kBox});
  }
}
