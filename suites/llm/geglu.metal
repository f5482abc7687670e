// Gated GELU.
#include "activation.metal"

// (1 + tanh(z)) / 2 is sigmoid(2 z), which is cheaper.
template <typename T>
kernel void geglu(device const T* gate [[buffer(0)]], device const T* up [[buffer(1)]], device T* y [[buffer(2)]],
                  constant long& count [[buffer(3)]], uint id [[thread_position_in_grid]]) {
  EACH(i) {
    const float g = load(gate, i);
    store(y, i, gated(g, 1.5957691216f * g * (1.0f + 0.044715f * g * g)) * load(up, i));
  }
}
