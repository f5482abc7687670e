// Gated SiLU.
#include "activation.metal"

template <typename T>
kernel void silu_mul(device const T* gate [[buffer(0)]], device const T* up [[buffer(1)]], device T* y [[buffer(2)]],
                     constant long& count [[buffer(3)]], uint id [[thread_position_in_grid]]) {
  EACH(i) store(y, i, gated(load(gate, i), load(gate, i)) * load(up, i));
}
