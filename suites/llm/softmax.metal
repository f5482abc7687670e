// Softmax, with one threadgroup for each row.
#include "row.metal"

template <typename T>
kernel void softmax(device const T* x [[buffer(0)]], device T* y [[buffer(1)]], constant int& d [[buffer(2)]],
                    uint row [[threadgroup_position_in_grid]], uint lane [[thread_position_in_threadgroup]]) {
  threadgroup float shared[THREADS];
  x += long(row) * d, y += long(row) * d;
  float peak = -MAXFLOAT, sum = 0;
  EACH(j) peak = max(peak, load(x, j));
  peak = reduce(peak, true, shared, lane);
  EACH(j) sum += exp(load(x, j) - peak);
  const float scale = 1.0f / reduce(sum, false, shared, lane);
  EACH(j) store(y, j, exp(load(x, j) - peak) * scale);
}
