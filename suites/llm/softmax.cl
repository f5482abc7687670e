// Softmax, with one work-group for each row.
#include "row.cl"

__kernel void softmax(__global const Element* restrict x, __global Element* restrict y, int d) {
  __local float shared[THREADS];
  x += get_group_id(0) * d, y += get_group_id(0) * d;
  float8 peaks = -INFINITY, sums = 0;
  EACH(j) peaks = fmax(peaks, load8(x, j, d, -INFINITY));
  const float4 four = fmax(peaks.lo, peaks.hi);
  const float peak = reduce(fmax(fmax(four.x, four.y), fmax(four.z, four.w)), true, shared);
  EACH(j) sums += exp(load8(x, j, d, -INFINITY) - peak);
  const float scale = 1 / reduce(sum8(sums), false, shared);
  EACH(j) store8(y, j, d, exp(load8(x, j, d, 0) - peak) * scale);
}
