// A matrix product in 64 by 64 tiles through threadgroup memory. Each of 16 by 16 threads keeps 4 by 4 sums in f32.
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
                    uint2 place [[thread_position_in_threadgroup]]) {
  threadgroup float a_tile[TILE][DEPTH + 1];
  threadgroup float b_tile[DEPTH][TILE];
  const int m = size.m, n = size.n, k = size.k;
  const int top = int(tile.y) * TILE, left = int(tile.x) * TILE, x = int(place.x), y = int(place.y);
  float sums[4][4] = {};
  for (int first = 0; first < k; first += DEPTH) {
    for (int i = 0; i < TILE; i += SIDE) {
      const int row = top + i + y, column = left + i + x;
      a_tile[i + y][x] = aligned || (row < m && first + x < k) ? load(a, long(row) * k + first + x) : 0.0f;
      b_tile[y][i + x] = aligned || (first + y < k && column < n) ? load(b, long(first + y) * n + column) : 0.0f;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (int d = 0; d < DEPTH; ++d) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) sums[i][j] += a_tile[i * SIDE + y][d] * b_tile[d][j * SIDE + x];
      }
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      const int row = top + i * SIDE + y, column = left + j * SIDE + x;
      if (aligned || (row < m && column < n)) store(c, long(row) * n + column, sums[i][j]);
    }
  }
}
