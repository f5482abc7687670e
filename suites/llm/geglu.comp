// Gated GELU.
#version 450
#include "activation.glsl"

layout(binding = 0) readonly buffer Gate { Element gate[]; };
layout(binding = 1) readonly buffer Up { Element up[]; };
layout(binding = 2) writeonly buffer Y { Element y[]; };

// (1 + tanh(z)) / 2 is sigmoid(2 z), which is cheaper.
void main() {
  EACH(i) {
    const float g = LOAD(gate, i);
    STORE(y, i, gated(g, 1.5957691216 * g * (1 + 0.044715 * g * g)) * LOAD(up, i));
  }
}
