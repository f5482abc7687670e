// RMS norm, with one work-group for each row.
#include "row.cl"

__kernel void rmsnorm(__global const Element* restrict x, __global const Element* restrict w,
                      __global Element* restrict y, int d) {
  __local float shared[THREADS];
  x += get_group_id(0) * d, y += get_group_id(0) * d;
  float8 squares = 0;
  EACH(j) {
    const float8 v = load8(x, j, d, 0);
    squares += v * v;
  }
  const float scale = rsqrt(reduce(sum8(squares), false, shared) / d + 1e-6f);
  EACH(j) store8(y, j, d, load8(x, j, d, 0) * scale * load8(w, j, d, 0));
}
