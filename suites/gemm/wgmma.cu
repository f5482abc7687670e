// A 16-bit matrix product on Hopper's tensor cores.
//
// Each multiprocessor keeps one block, which works through tiles of 128 rows. One thread feeds a ring of stages with
// the copy engine, and two warpgroups multiply 64 rows each. Blocks come in pairs, one tile above the other: each loads
// half of their common slice of b, for both.
#include <algorithm>
#include <stdexcept>

#include "hopper.cuh"

constexpr int kBox = 64;  // elements in a swizzled row of 128 bytes
constexpr int kGroups = 2, kRows = kGroups * 64, kPair = 2, kStages = 4, kOutboxes = 2, kThreads = kGroups * 128 + 32;
// Tiles are taken in bands of this many pairs, so that those in flight share their operands in the L2 cache.
constexpr int kBand = 8;

using Box = uint16_t[64][kBox];

template <int kColumns>
struct alignas(1024) Shared {
  struct Stage {
    Box a[kGroups], b[kColumns / kBox];
  } stages[kStages];
  Box outboxes[kGroups][kOutboxes];
  Barrier full[kStages], empty[kStages];
};

// A place in the ring. Its parity flips with each lap.
struct Cursor {
  unsigned stage = 0, parity = 0;

  __device__ void advance() {
    if (++stage == kStages) stage = 0, parity ^= 1;
  }
};

// Calls work(top, left) for each of this block's tiles.
template <int kColumns, typename Work>
__device__ void for_each_tile(int m, int n, Work work) {
  const int down = (m + kPair * kRows - 1) / (kPair * kRows), across = (n + kColumns - 1) / kColumns;
  for (int tile = blockIdx.x / kPair; tile < down * across; tile += gridDim.x / kPair) {
    const int first = tile / (kBand * across) * kBand, height = min(kBand, down - first), at = tile - first * across;
    work(((first + at % height) * kPair + blockIdx.x % kPair) * kRows, at / height * kColumns);
  }
}

template <int kColumns>
__device__ void feed(Shared<kColumns>& shared, const CUtensorMap& a, const CUtensorMap& b, int m, int n, int k) {
  const int own_half = blockIdx.x % kPair * (kBox / kPair);
  Cursor at;
  for_each_tile<kColumns>(m, n, [&](int top, int left) {
    for (int depth = 0; depth < k; depth += kBox, at.advance()) {
      auto& stage = shared.stages[at.stage];
      Barrier& full = shared.full[at.stage];
      shared.empty[at.stage].wait(at.parity ^ 1);
      full.arrive_expecting(sizeof(stage));
      load_box(stage.a, a, top, depth, full);
      for (int j = 0; j < kColumns / kBox; ++j)
        broadcast_box(stage.b[j][own_half], b, depth + own_half, left + j * kBox, full, (1 << kPair) - 1);
    }
  });
  // The other block's last arrivals must find this one still here.
  for (int i = 0; i < kStages; ++i, at.advance()) shared.empty[at.stage].wait(at.parity ^ 1);
}

// Rounds the sums into shared memory, 64 columns at a time, and leaves the rest to the copy engine.
template <typename T, int kSums>
__device__ void write_sums(Box (&outboxes)[kOutboxes], const float (&sums)[kSums], const CUtensorMap& c, int top,
                           int left) {
  constexpr int kBoxes = kSums * 2 / kBox;
  const int group = threadIdx.x / 128, lane = threadIdx.x % 32, row = threadIdx.x % 128 / 32 * 16 + lane % 16;
#pragma unroll
  for (int j = 0; j < kBoxes; ++j) {
    Box& box = outboxes[j % kOutboxes];
    if (threadIdx.x % 128 == 0) await_stores<(kBoxes < kOutboxes ? kBoxes : kOutboxes) - 1>();
    sync_warpgroup(group);
#pragma unroll
    for (int i = 0; i < kBox / 16; ++i)
      store_matrices<T>(&box[row][((2 * i + lane / 16) ^ row % 8) * 8], sums + j * kBox / 2 + 8 * i);
    publish_shared();
    sync_warpgroup(group);
    if (threadIdx.x % 128 == 0) store_box(box, c, top + 64 * group, left + j * kBox);
  }
}

template <typename T, int kColumns>
__device__ void multiply(Shared<kColumns>& shared, const CUtensorMap& c, int m, int n, int k) {
  const int group = __shfl_sync(~0U, threadIdx.x / 128, 0), lane = threadIdx.x % 32;
  // Both blocks write to each stage, so each warp tells both that it is done with one.
  const auto release = [&](unsigned stage) {
    if (lane < kPair) shared.empty[stage].arrive_in(lane);
  };
  Cursor at;
  float sums[kColumns / 2] = {};
  for_each_tile<kColumns>(m, n, [&](int top, int left) {
    unsigned previous = 0;
    for (int depth = 0; depth < k; depth += kBox, at.advance()) {
      const auto& stage = shared.stages[at.stage];
      shared.full[at.stage].wait(at.parity);
      open_products();
#pragma unroll
      for (int d = 0; d < kBox; d += 16)
        start_product<T>(sums, describe(&stage.a[group][0][d], 16), describe(stage.b[0][d], sizeof(Box)),
                         depth + d > 0);
      close_products();
      await_products<1>(sums);
      if (depth > 0) release(previous);
      previous = at.stage;
    }
    await_products<0>(sums);
    release(previous);
    write_sums<T>(shared.outboxes[group], sums, c, top, left);
  });
  await_stores<0>();
}

template <typename T, int kColumns>
__global__ void __cluster_dims__(kPair) __launch_bounds__(kThreads, 1)
    product(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
            const __grid_constant__ CUtensorMap c, int m, int n, int k) {
  extern __shared__ __align__(1024) unsigned char memory[];
  auto& shared = *reinterpret_cast<Shared<kColumns>*>(memory);
  if (threadIdx.x < kStages) {
    shared.full[threadIdx.x].init(1);
    shared.empty[threadIdx.x].init(kPair * kGroups * 4);
  }
  sync_cluster();
  if (threadIdx.x < kGroups * 128) {
    multiply<T>(shared, c, m, n, k);
  } else if (threadIdx.x == kGroups * 128) {
    feed(shared, a, b, m, n, k);
  }
}

// Tells the copy engine of a row-major matrix, which it is to move in boxes of `box_rows` by kBox.
inline CUtensorMap map_of(const void* data, cuuint64_t rows, cuuint64_t columns, cuuint32_t box_rows) {
  static const auto encode = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const cuuint64_t sizes[] = {columns, rows}, row_bytes[] = {2 * columns};
  const cuuint32_t box[] = {kBox, box_rows}, steps[] = {1, 1};
  CUtensorMap map;
  if (encode == nullptr ||
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, const_cast<void*>(data), sizes, row_bytes, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
    throw std::runtime_error("the driver refuses the tensor map; make N and K multiples of 8");
  return map;
}

// kColumns is 256, or 64 for a product that is too small to give each multiprocessor such a tile.
template <typename T, int kColumns>
void gemm(const T* a, const T* b, T* c, int m, int n, int k, int multiprocessors, cudaStream_t stream) {
  constexpr int kBytes = sizeof(Shared<kColumns>);
  [[maybe_unused]] static const cudaError_t once =
      cudaFuncSetAttribute(product<T, kColumns>, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes);
  const int pairs = (m + kPair * kRows - 1) / (kPair * kRows) * ((n + kColumns - 1) / kColumns);
  product<T, kColumns><<<std::min(pairs, multiprocessors / kPair) * kPair, kThreads, kBytes, stream>>>(
      map_of(a, m, k, kRows), map_of(b, k, n, kBox / kPair), map_of(c, m, n, 64), m, n, k);
}
