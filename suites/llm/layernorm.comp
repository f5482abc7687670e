// Layer norm, with one work-group for each row.
#version 450
#include "row.glsl"

layout(binding = 0) readonly buffer X { Element x[]; };
layout(binding = 1) readonly buffer W { Element w[]; };
layout(binding = 2) readonly buffer B { Element b[]; };
layout(binding = 3) writeonly buffer Y { Element y[]; };

void main() {
  float sum = 0, squares = 0;
  EACH(j) sum += LOAD(x, AT(j));
  const float mean = reduce(sum, false) / d;
  EACH(j) {
    const float deviation = LOAD(x, AT(j)) - mean;
    squares += deviation * deviation;
  }
  const float scale = inversesqrt(reduce(squares, false) / d + 1e-5);
  EACH(j) STORE(y, AT(j), (LOAD(x, AT(j)) - mean) * scale * LOAD(w, j) + LOAD(b, j));
}
