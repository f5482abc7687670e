// y = x W in two steps: sums over parts of W's rows, and then the sum of the parts.
#include "../common/element.metal"

// The grid's second dimension counts the parts.
template <typename T>
kernel void sum_rows(device const T* x [[buffer(0)]], device const T* w [[buffer(1)]],
                     device float* parts [[buffer(2)]], constant int& k [[buffer(3)]], constant int& n [[buffer(4)]],
                     uint2 id [[thread_position_in_grid]], uint2 size [[threads_per_grid]]) {
  if (int(id.x) >= n) return;
  float sum = 0;
  for (long row = long(k) * id.y / size.y, end = long(k) * (id.y + 1) / size.y; row < end; ++row)
    sum += load(x, row) * load(w, row * n + id.x);
  parts[long(id.y) * n + id.x] = sum;
}

template <typename T>
kernel void sum_parts(device const float* parts [[buffer(0)]], device T* y [[buffer(1)]], constant int& n [[buffer(2)]],
                      constant int& count [[buffer(3)]], uint id [[thread_position_in_grid]]) {
  if (int(id) >= n) return;
  float sum = 0;
  for (long part = 0; part < count; ++part) sum += parts[part * n + id];
  store(y, id, sum);
}
