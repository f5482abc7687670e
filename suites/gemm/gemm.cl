// A matrix product in 64 by 128 tiles through local memory. Each of 16 by 8 work-items keeps 8 by 8 sums in f32.
#include "../common/element.cl"

#define ROWS 64
#define COLUMNS 128
#define DEPTH 32
#define THREADS 128

// A transposed operand is stored the other way round. Either way, neighbouring work-items load neighbouring elements.
#ifdef TRANSPOSED_A
#define A_PLACE(t) (int2)((t) % ROWS, (t) / ROWS)
#define A_AT(row, depth) ((long)(depth)*m + (row))
#else
#define A_PLACE(t) (int2)((t) / DEPTH, (t) % DEPTH)
#define A_AT(row, depth) ((long)(row)*k + (depth))
#endif
#ifdef TRANSPOSED_B
#define B_PLACE(t) (int2)((t) % DEPTH, (t) / DEPTH)
#define B_AT(depth, column) ((long)(column)*k + (depth))
#else
#define B_PLACE(t) (int2)((t) / COLUMNS, (t) % COLUMNS)
#define B_AT(depth, column) ((long)(depth)*n + (column))
#endif

// c = a b + addend, for each problem of a batch along the grid's third dimension. The addend may be null, and its rows
// may have a stride of 0.
__kernel void product(__global const Element* a, __global const Element* b, __global const Element* addend,
                      __global Element* c, int m, int n, int k, int addend_stride) {
  __local float a_tile[ROWS][DEPTH + 1];
  __local float8 b_tile[DEPTH][COLUMNS / 8];
  const int top = get_group_id(1) * ROWS, left = get_group_id(0) * COLUMNS;
  const uint x = get_local_id(0), y = get_local_id(1), thread = y * 16 + x;
  a += get_group_id(2) * m * k, b += get_group_id(2) * k * n, c += get_group_id(2) * m * n;
  float8 sums[8] = {0};
  for (int first = 0; first < k; first += DEPTH) {
    for (uint t = 0; t < ROWS * DEPTH; t += THREADS) {
      const int2 at = A_PLACE(t + thread);
      a_tile[at.x][at.y] = top + at.x < m && first + at.y < k ? LOAD(a, A_AT(top + at.x, first + at.y)) : 0;
    }
    for (uint t = 0; t < DEPTH * COLUMNS; t += THREADS) {
      const int2 at = B_PLACE(t + thread);
      const bool inside = first + at.x < k && left + at.y < n;
      ((__local float*)b_tile[at.x])[at.y] = inside ? LOAD(b, B_AT(first + at.x, left + at.y)) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int d = 0; d < DEPTH; ++d) {
#pragma unroll
      for (int i = 0; i < 8; ++i) sums[i] += a_tile[y * 8 + i][d] * b_tile[d][x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const long row = top + y * 8 + i, column = left + x * 8;
    if (row < m && addend != 0) sums[i] += load8(addend + row * addend_stride, column, n, 0);
    if (row < m) store8(c + row * n, column, n, sums[i]);
  }
}
