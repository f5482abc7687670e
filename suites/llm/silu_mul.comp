// Gated SiLU.
#version 450
#include "activation.glsl"

layout(binding = 0) readonly buffer Gate { Element gate[]; };
layout(binding = 1) readonly buffer Up { Element up[]; };
layout(binding = 2) writeonly buffer Y { Element y[]; };

void main() {
  EACH(i) STORE(y, i, gated(LOAD(gate, i), LOAD(gate, i)) * LOAD(up, i));
}
