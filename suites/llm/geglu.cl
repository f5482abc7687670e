// Gated GELU, on eight elements for each work-item.
#include "activation.cl"

// (1 + tanh(z)) / 2 is sigmoid(2 z), which is cheaper.
__kernel void geglu(__global const Element* restrict gate, __global const Element* restrict up,
                    __global Element* restrict y, long count) {
  const long at = 8 * get_global_id(0);
  const float8 g = load8(gate, at, count, 0);
  store8(y, at, count, gated(g, 1.5957691216f * g * (1 + 0.044715f * g * g)) * load8(up, at, count, 0));
}
