// Layer norm, with one threadgroup for each row.
#include "row.metal"

template <typename T>
kernel void layernorm(device const T* x [[buffer(0)]], device const T* w [[buffer(1)]], device const T* b [[buffer(2)]],
                      device T* y [[buffer(3)]], constant int& d [[buffer(4)]],
                      uint row [[threadgroup_position_in_grid]], uint lane [[thread_position_in_threadgroup]]) {
  threadgroup float shared[THREADS];
  x += long(row) * d, y += long(row) * d;
  float sum = 0, squares = 0;
  EACH(j) sum += load(x, j);
  const float mean = reduce(sum, false, shared, lane) / float(d);
  EACH(j) squares += (load(x, j) - mean) * (load(x, j) - mean);
  const float scale = rsqrt(reduce(squares, false, shared, lane) / float(d) + 1e-5f);
  EACH(j) store(y, j, (load(x, j) - mean) * scale * load(w, j) + load(b, j));
}
