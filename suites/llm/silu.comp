// SiLU.
#version 450
#include "activation.glsl"

layout(binding = 0) readonly buffer X { Element x[]; };
layout(binding = 1) writeonly buffer Y { Element y[]; };

void main() {
  EACH(i) STORE(y, i, gated(LOAD(x, i), LOAD(x, i)));
}
