// A matrix product in 64 by 64 tiles through shared memory. Each of 16 by 16 threads keeps 4 by 4 sums in f32.
#version 450
#include "../common/element.glsl"

#define TILE 64
#define SIDE 16

layout(local_size_x = SIDE, local_size_y = SIDE) in;
layout(binding = 0) readonly buffer A { Element a[]; };
layout(binding = 1) readonly buffer B { Element b[]; };
layout(binding = 2) writeonly buffer C { Element c[]; };
layout(push_constant) uniform Sizes { uint m, n, k; };

// By depth. A thread's four rows or columns, SIDE apart, make one vector.
shared vec4 a_tile[SIDE][SIDE + 1], b_tile[SIDE][SIDE];

void main() {
  const uint top = gl_WorkGroupID.y * TILE, left = gl_WorkGroupID.x * TILE;
  const uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
  mat4 sums = mat4(0);
  for (uint first = 0; first < k; first += SIDE) {
    vec4 from_a = vec4(0), from_b = vec4(0);
    for (int i = 0; i < 4; ++i) {
      const uint row = top + i * SIDE + y, column = left + i * SIDE + x;
      if (row < m && first + x < k) from_a[i] = LOAD(a, row * k + first + x);
      if (first + y < k && column < n) from_b[i] = LOAD(b, (first + y) * n + column);
    }
    a_tile[x][y] = from_a, b_tile[y][x] = from_b;
    barrier();
    for (int d = 0; d < SIDE; ++d) sums += outerProduct(a_tile[d][y], b_tile[d][x]);
    barrier();
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      const uint row = top + i * SIDE + y, column = left + j * SIDE + x;
      if (row < m && column < n) STORE(c, row * n + column, sums[j][i]);
    }
  }
}
