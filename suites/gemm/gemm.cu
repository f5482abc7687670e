// A matrix product through shared memory, without tensor cores, for any shape. Each of 16 by 16 threads keeps its share
// of a tile's sums in f32. While one slice of the operands is used, the next is on its way from global memory.
#include "sums.cuh"

constexpr int kDepth = 16;

// Carries slices of one operand, kWidth rows of a or columns of b, through registers into shared memory.
template <typename T, int kWidth, bool kDepthIsInner, int kLanes>
struct Slice {
  static constexpr int kInner = kDepthIsInner ? kDepth : kWidth, kPacks = kDepth * kWidth / kLanes / kThreads;
  using Tile = float[kDepth][kWidth + (kDepthIsInner ? 4 : 0)];  // the padding spreads a transposing store over banks

  const T* matrix;
  int start, width, depth;
  Pack<T, kLanes> packs[kPacks];

  __device__ static int inner(int pack) { return (pack * kThreads + threadIdx.x) * kLanes % kInner; }
  __device__ static int outer(int pack) { return (pack * kThreads + threadIdx.x) * kLanes / kInner; }

  __device__ void fetch(int first) {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      const int d = first + (kDepthIsInner ? inner(p) : outer(p)), w = start + (kDepthIsInner ? outer(p) : inner(p));
      const long at = kDepthIsInner ? static_cast<long>(w) * depth + d : static_cast<long>(d) * width + w;
      packs[p] = d < depth && w < width ? load<kLanes>(matrix + at) : Pack<T, kLanes>{};
    }
  }

  __device__ void stash(Tile& tile) const {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      if constexpr (kDepthIsInner) {
        for (int i = 0; i < kLanes; ++i) tile[inner(p) + i][outer(p)] = packs[p][i];
      } else {
        store<kLanes>(&tile[outer(p)][inner(p)], [&](int i) { return packs[p][i]; });
      }
    }
  }
};

// c = a b + addend, for each problem of a batch along the grid's z. A transposed operand is stored the other way round.
// kLanes is 4 if that divides every size, and otherwise 1. The addend may be null, and its rows may have a stride of 0.
template <typename T, int kTile, int kLanes, bool kTransposedA = false, bool kTransposedB = false>
__global__ void __launch_bounds__(kThreads, 2)
    product(const T* __restrict__ a, const T* __restrict__ b, const T* __restrict__ addend, T* __restrict__ c, int m,
            int n, int k, int addend_stride) {
  using SliceA = Slice<T, kTile, !kTransposedA, kLanes>;
  using SliceB = Slice<T, kTile, kTransposedB, kLanes>;
  __shared__ __align__(16) typename SliceA::Tile a_tiles[2];
  __shared__ __align__(16) typename SliceB::Tile b_tiles[2];
  const long problem = blockIdx.z;
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  SliceA a_slice{a + problem * m * k, top, m, k};
  SliceB b_slice{b + problem * k * n, left, n, k};

  Sums<kTile, kTile> sums;
  int turn = 0;
  const auto fetch = [&](int first) { a_slice.fetch(first), b_slice.fetch(first); };
  const auto stash = [&] {
    turn ^= 1;
    a_slice.stash(a_tiles[turn]), b_slice.stash(b_tiles[turn]);
    __syncthreads();
  };
  const auto read = [&](int d) { sums.read(d % 2, a_tiles[turn][d], b_tiles[turn][d]); };
  fetch(0), stash(), read(0);
  for (int first = 0; first < k; first += kDepth) {
    fetch(first + kDepth);
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
      if (d + 1 == kDepth) stash();
      read((d + 1) % kDepth);
      sums.add(d % 2);
    }
  }

#pragma unroll
  for (int i = 0; i < sums.kEachRows; ++i) {
#pragma unroll
    for (int j = 0; j < sums.kEachColumns; j += kLanes) {
      const long row = top + sums.row(i), column = left + sums.column(j);
      if (row >= m || column >= n) continue;
      const auto more = addend != nullptr ? load<kLanes>(addend + row * addend_stride + column) : Pack<T, kLanes>{};
      store<kLanes>(c + (problem * m + row) * n + column, [&](int lane) { return sums.at[i][j + lane] + more[lane]; });
    }
  }
}
