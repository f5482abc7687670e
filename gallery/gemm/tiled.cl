// c = a b in f32, in 8 by 8 tiles through shared memory.
#include "../dialect.h"

#define TILE 8

KERNEL gemm_tiled(Input a, Input b, Output c, int m, int n, int k) {
  SHARED float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int across = (n + TILE - 1) / TILE, y = THREAD_ID / TILE, x = THREAD_ID % TILE;
  const int i = BLOCK_ID / across * TILE + y, j = BLOCK_ID % across * TILE + x;
  float sum = 0;
  for (int first = 0; first < k; first += TILE) {
    a_tile[y][x] = i < m && first + x < k ? a[i * k + first + x] : 0;
    b_tile[y][x] = first + y < k && j < n ? b[(first + y) * n + j] : 0;
#if WAIT_FOR_LOADS
    SYNC();
#endif
    // PoCL would put barriers of its own around a loop.
#pragma unroll
    for (int t = 0; t < TILE; ++t) sum += a_tile[y][t] * b_tile[t][x];
    SYNC();
  }
  if (i < m && j < n) c[i * n + j] = sum;
}
