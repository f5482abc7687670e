// Softmax, with one work-group for each row.
#version 450
#include "row.glsl"

layout(binding = 0) readonly buffer X { Element x[]; };
layout(binding = 1) writeonly buffer Y { Element y[]; };

void main() {
  float peak = -3.4028234e38, sum = 0;
  EACH(j) peak = max(peak, LOAD(x, AT(j)));
  peak = reduce(peak, true);
  EACH(j) sum += exp(LOAD(x, AT(j)) - peak);
  const float scale = 1 / reduce(sum, false);
  EACH(j) STORE(y, AT(j), exp(LOAD(x, AT(j)) - peak) * scale);
}
