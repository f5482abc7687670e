// Gated SiLU, on eight elements for each work-item.
#include "activation.cl"

__kernel void silu_mul(__global const Element* restrict gate, __global const Element* restrict up,
                       __global Element* restrict y, long count) {
  const long at = 8 * get_global_id(0);
  const float8 g = load8(gate, at, count, 0);
  store8(y, at, count, gated(g, g) * load8(up, at, count, 0));
}
