// A 16-bit matrix product on Hopper's tensor cores.
//
// Each multiprocessor keeps one block, which works through tiles. One thread feeds a ring of stages with the copy
// engine, and each warpgroup multiplies 64 rows. The blocks of a cluster take tiles one above
// the other, and each loads a part of their common slice of b, for all.
#include "../common/wgmma.cuh"

// Tiles are taken in bands of this many clusters, so that those in flight share their operands in the L2 cache.
constexpr int kBand = 8;

template <typename T, int kGroups, int kColumns, int kStages, int kCluster>
struct Product {
  static constexpr int kRows = kGroups * 64;

  struct Stage {
    Box<64> a[kGroups], b[kColumns / kBox];
  } stages[kStages];
  Box<64> outboxes[kGroups][kColumns > kBox ? 2 : 1];
  Barrier full[kStages], empty[kStages];

  // Calls work(top, left) for each of this block's tiles.
  template <typename Work>
  __device__ static void for_each_tile(unsigned m, unsigned n, Work work) {
    const unsigned down = (m + kCluster * kRows - 1) / (kCluster * kRows), across = (n + kColumns - 1) / kColumns;
    for (unsigned tile = blockIdx.x / kCluster; tile < down * across; tile += gridDim.x / kCluster) {
      const unsigned first = tile / (kBand * across) * kBand, height = min(kBand, down - first);
      const unsigned at = tile - first * across;
      work(((first + at % height) * kCluster + blockIdx.x % kCluster) * kRows, at / height * kColumns);
    }
  }

  __device__ void feed(const TensorMap& a, const TensorMap& b, int m, int n, int k) {
    const int own_part = blockIdx.x % kCluster * (kBox / kCluster);
    Cursor<kStages> at;
    for_each_tile(m, n, [&](int top, int left) {
      for (int depth = 0; depth < k; depth += kBox, at.advance()) {
        Stage& stage = stages[at.stage];
        empty[at.stage].wait(at.parity ^ 1);
        full[at.stage].arrive_expecting(sizeof(stage));
        load_box(stage.a, a, {0, top, depth}, full[at.stage]);
        for (int j = 0; j < kColumns / kBox; ++j) {
          const Corner corner{0, depth + own_part, left + j * kBox};
          if constexpr (kCluster == 1) load_box(stage.b[j], b, corner, full[at.stage]);
          if constexpr (kCluster > 1)
            broadcast_box(stage.b[j][own_part], b, corner, full[at.stage], (1 << kCluster) - 1);
        }
      }
    });
    // The other blocks' last arrivals must find this one still here.
    for (int i = 0; kCluster > 1 && i < kStages; ++i, at.advance()) empty[at.stage].wait(at.parity ^ 1);
  }

  // All blocks of the cluster write to each stage, so each warp tells them all that it is done with one.
  __device__ void release(unsigned stage) {
    if (const int lane = threadIdx.x % 32; lane < kCluster)
      kCluster > 1 ? empty[stage].arrive_in(lane) : empty[stage].arrive();
  }

  __device__ void multiply(const TensorMap& c, int m, int n, int k) {
    const int group = __shfl_sync(~0U, threadIdx.x / 128, 0);
    Cursor<kStages> at;
    float sums[kColumns / 2] = {};
    for_each_tile(m, n, [&](int top, int left) {
      unsigned previous = 0;
      for (int depth = 0; depth < k; depth += kBox, at.advance()) {
        const Stage& stage = stages[at.stage];
        full[at.stage].wait(at.parity);
        open_products();
#pragma unroll
        for (int d = 0; d < kBox; d += 16)
          start_product<T, true>(sums, describe(&stage.a[group][0][d]), describe(stage.b[0][d], sizeof(Box<64>)),
                                 depth + d > 0);
        close_products();
        await_products<1>();
        if (depth > 0) release(previous);
        previous = at.stage;
      }
      await_products<0>();
      pin(sums);
      release(previous);
      write_sums<T>(outboxes[group], sums, c, {0, top + 64 * group, left});
    });
    await_stores<0>();
  }
};

template <typename T, int kGroups, int kColumns, int kStages, int kCluster>
__global__ void __launch_bounds__(kGroups * 128 + 32, 1)
    product(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
            const __grid_constant__ TensorMap c, int m, int n, int k) {
  extern __shared__ __align__(1024) unsigned char memory[];
  auto& block = *reinterpret_cast<Product<T, kGroups, kColumns, kStages, kCluster>*>(memory);
  if (threadIdx.x == kGroups * 128) prefetch_map(a), prefetch_map(b), prefetch_map(c);
  if (threadIdx.x < kStages) {
    block.full[threadIdx.x].init(1);
    block.empty[threadIdx.x].init(kCluster * kGroups * 4);
  }
  publish_barriers<kCluster>();
  if (threadIdx.x < kGroups * 128) {
    block.multiply(c, m, n, k);
  } else if (threadIdx.x == kGroups * 128) {
    block.feed(a, b, m, n, k);
  }
}
