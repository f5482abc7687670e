// RMS norm, with one work-group for each row.
#version 450
#include "row.glsl"

layout(binding = 0) readonly buffer X { Element x[]; };
layout(binding = 1) readonly buffer W { Element w[]; };
layout(binding = 2) writeonly buffer Y { Element y[]; };

void main() {
  float squares = 0;
  EACH(j) squares += LOAD(x, AT(j)) * LOAD(x, AT(j));
  const float scale = inversesqrt(reduce(squares, false) / d + 1e-6);
  EACH(j) STORE(y, AT(j), LOAD(x, AT(j)) * scale * LOAD(w, j));
}
