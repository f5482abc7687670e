// A matrix product in 64 by 64 tiles through threadgroup memory. Each of eight SIMD-groups keeps 16 by 32 sums
// in f32, as 2 by 4 SIMD-group matrices.
#include "../common/element.metal"

#define TILE 64
#define DEPTH 16
#define SIDE 16

// If whole tiles fit the matrices, the tests of their edges are compiled out.
constant bool aligned [[function_constant(0)]];

struct Sizes {
  int m, n, k;
};

template <typename T>
kernel void product(device const T* a [[buffer(0)]], device const T* b [[buffer(1)]], device T* c [[buffer(2)]],
                    constant Sizes& size [[buffer(3)]], uint2 tile [[threadgroup_position_in_grid]],
                    uint2 place [[thread_position_in_threadgroup]], uint group [[simdgroup_index_in_threadgroup]]) {
  threadgroup float a_tile[TILE][DEPTH];
  threadgroup float b_tile[DEPTH][TILE];
  threadgroup float c_tile[TILE][TILE];
  const int m = size.m, n = size.n, k = size.k;
  const int top = int(tile.y) * TILE, left = int(tile.x) * TILE, x = int(place.x), y = int(place.y);
  const int group_top = int(group) / 2 * 16, group_left = int(group) % 2 * 32;
  simdgroup_float8x8 sums[2][4];
  for (int i = 0; i < 8; ++i) sums[i / 4][i % 4] = make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
  for (int first = 0; first < k; first += DEPTH) {
    for (int i = 0; i < TILE; i += SIDE) {
      const int row = top + i + y, column = left + i + x;
      a_tile[i + y][x] = aligned || (row < m && first + x < k) ? load(a, long(row) * k + first + x) : 0.0f;
      b_tile[y][i + x] = aligned || (first + y < k && column < n) ? load(b, long(first + y) * n + column) : 0.0f;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (int d = 0; d < DEPTH; d += 8) {
      simdgroup_float8x8 lefts[2], right;
      for (int i = 0; i < 2; ++i) simdgroup_load(lefts[i], &a_tile[group_top + 8 * i][d], DEPTH);
      for (int j = 0; j < 4; ++j) {
        simdgroup_load(right, &b_tile[d][group_left + 8 * j], TILE);
        for (int i = 0; i < 2; ++i) simdgroup_multiply_accumulate(sums[i][j], lefts[i], right, sums[i][j]);
      }
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  // Which thread holds which sum is not specified, so they are rounded and cut at the edges from memory.
  for (int i = 0; i < 8; ++i)
    simdgroup_store(sums[i / 4][i % 4], &c_tile[group_top + i / 4 * 8][group_left + i % 4 * 8], TILE);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      const int row = top + i * SIDE + y, column = left + j * SIDE + x;
      if (aligned || (row < m && column < n)) store(c, long(row) * n + column, c_tile[i * SIDE + y][j * SIDE + x]);
    }
  }
}
