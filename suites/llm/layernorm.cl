// Layer norm, with one work-group for each row.
#include "row.cl"

__kernel void layernorm(__global const Element* restrict x, __global const Element* restrict w,
                        __global const Element* restrict b, __global Element* restrict y, int d) {
  __local float shared[THREADS];
  x += get_group_id(0) * d, y += get_group_id(0) * d;
  float8 sums = 0, squares = 0;
  EACH(j) sums += load8(x, j, d, 0);
  const float mean = reduce(sum8(sums), false, shared) / d;
  EACH(j) {
    const float8 deviation = load8(x, j, d, mean) - mean;
    squares += deviation * deviation;
  }
  const float scale = rsqrt(reduce(sum8(squares), false, shared) / d + 1e-5f);
  EACH(j) store8(y, j, d, (load8(x, j, d, 0) - mean) * scale * load8(w, j, d, 0) + load8(b, j, d, 0));
}
