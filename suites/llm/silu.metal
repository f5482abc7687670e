// SiLU.
#include "activation.metal"

template <typename T>
kernel void silu(device const T* x [[buffer(0)]], device T* y [[buffer(1)]], constant long& count [[buffer(2)]],
                 uint id [[thread_position_in_grid]]) {
  EACH(i) store(y, i, gated(load(x, i), load(x, i)));
}
