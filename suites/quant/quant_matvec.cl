// y = W x for a quantised W, with one work-group for each row.
#include "../common/group.cl"
#include "formats.h"

__kernel void matvec(__global const uchar* restrict w, __global const float* restrict x, __global float* restrict y,
                     int k) {
  __local float shared[THREADS];
  w += get_group_id(0) * (k / kBlockValues) * kBlockBytes;
  float8 sums = 0;
  for (uint at = 8 * get_local_id(0); at < k; at += 8 * THREADS) {
    float values[8];
#pragma unroll
    for (int j = 0; j < 8; ++j) values[j] = decode(w + at / kBlockValues * kBlockBytes, at % kBlockValues, j);
    sums += vload8(0, values) * ((__global const float8*)x)[at / 8];
  }
  const float total = reduce(dot(sums.lo + sums.hi, (float4)1), false, shared);
  if (get_local_id(0) == 0) y[get_group_id(0)] = total;
}
