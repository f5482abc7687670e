// y = x W in two steps: sums over parts of W's rows, and then the sum of the parts.
#version 450
#include "../common/element.glsl"

layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer X { Element x[]; };
layout(binding = 1) readonly buffer W { Element w[]; };
layout(binding = 2) buffer Parts { float parts[]; };
layout(binding = 3) writeonly buffer Y { Element y[]; };
layout(push_constant) uniform Sizes { uint k, n, count; };

// The grid's second dimension counts the parts.
void sum_rows() {
  const uint column = gl_GlobalInvocationID.x, part = gl_GlobalInvocationID.y;
  if (column >= n) return;
  float sum = 0;
  for (uint row = k * part / count; row < k * (part + 1) / count; ++row) sum += LOAD(x, row) * LOAD(w, row * n + column);
  parts[part * n + column] = sum;
}

void sum_parts() {
  const uint column = gl_GlobalInvocationID.x;
  if (column >= n) return;
  float sum = 0;
  for (uint part = 0; part < count; ++part) sum += parts[part * n + column];
  STORE(y, column, sum);
}
