// SiLU, on eight elements for each work-item.
#include "activation.cl"

__kernel void silu(__global const Element* restrict x, __global Element* restrict y, long count) {
  const long at = 8 * get_global_id(0);
  const float8 v = load8(x, at, count, 0);
  store8(y, at, count, gated(v, v));
}
