// A matrix product in 64 by 128 tiles through local memory. Each of 16 by 8 work-items keeps 8 by 8 sums in f32.

#if defined(TYPE_f16)
typedef half Element;
#define LOAD(p, i) vload_half(i, p)
#define STORE(p, i, v) vstore_half(v, i, p)
#elif defined(TYPE_bf16)
typedef ushort Element;
#define LOAD(p, i) as_float((uint)(p)[i] << 16)
#define STORE(p, i, v) (p)[i] = (ushort)((as_uint(v) + 0x7FFF + (as_uint(v) >> 16 & 1)) >> 16)
#else
typedef float Element;
#define LOAD(p, i) (p)[i]
#define STORE(p, i, v) (p)[i] = (v)
#endif

#define ROWS 64
#define COLUMNS 128
#define DEPTH 32
#define THREADS 128

__kernel void gemm(__global const Element* a, __global const Element* b, __global Element* c, int m, int n, int k) {
  __local float a_tile[ROWS][DEPTH + 1];
  __local float8 b_tile[DEPTH][COLUMNS / 8];
  const int top = get_group_id(1) * ROWS, left = get_group_id(0) * COLUMNS;
  const int x = get_local_id(0), y = get_local_id(1), thread = y * 16 + x;
  float8 sums[8] = {0};
  for (int first = 0; first < k; first += DEPTH) {
    for (int t = thread; t < ROWS * DEPTH; t += THREADS) {
      const int row = top + t / DEPTH, depth = first + t % DEPTH;
      a_tile[t / DEPTH][t % DEPTH] = row < m && depth < k ? LOAD(a, (long)row * k + depth) : 0;
    }
    for (int d = 0; d < DEPTH; ++d) {
      const bool inside = first + d < k && left + thread < n;
      ((__local float*)b_tile[d])[thread] = inside ? LOAD(b, (long)(first + d) * n + left + thread) : 0;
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
    float row_sums[8];
    vstore8(sums[i], 0, row_sums);
    const int row = top + y * 8 + i;
    for (int j = 0; j < 8; ++j) {
      if (row < m && left + x * 8 + j < n) STORE(c, (long)row * n + left + x * 8 + j, row_sums[j]);
    }
  }
}
