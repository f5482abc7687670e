// y = x W in two steps: sums over parts of W's rows, and then the sum of the parts.
#include "../common/element.cl"

// The grid's second dimension counts the parts.
__kernel void sum_rows(__global const Element* restrict x, __global const Element* restrict w,
                       __global float* restrict parts, int k, int n) {
  const long column = 8 * get_global_id(0), part = get_global_id(1), count = get_global_size(1);
  if (column >= n) return;
  float8 sums = 0;
  for (long row = k * part / count; row < k * (part + 1) / count; ++row)
    sums += LOAD(x, row) * load8(w + row * n, column, n, 0);
  vstore8(sums, column / 8 * count + part, parts);
}

__kernel void sum_parts(__global const float* restrict parts, __global Element* restrict y, int n, int count) {
  const long column = 8 * get_global_id(0);
  if (column >= n) return;
  float8 sums = 0;
  for (int part = 0; part < count; ++part) sums += vload8(column / 8 * count + part, parts);
  store8(y, column, n, sums);
}
