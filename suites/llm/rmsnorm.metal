// RMS norm, with one threadgroup for each row.
#include "row.metal"

template <typename T>
kernel void rmsnorm(device const T* x [[buffer(0)]], device const T* w [[buffer(1)]], device T* y [[buffer(2)]],
                    constant int& d [[buffer(3)]], uint row [[threadgroup_position_in_grid]],
                    uint lane [[thread_position_in_threadgroup]]) {
  threadgroup float shared[THREADS];
  x += long(row) * d, y += long(row) * d;
  float squares = 0;
  EACH(j) squares += load(x, j) * load(x, j);
  const float scale = rsqrt(reduce(squares, false, shared, lane) / float(d) + 1e-6f);
  EACH(j) store(y, j, load(x, j) * scale * load(w, j));
}
