// The sum of each column, eight columns for each work-item. It is meant for the few rows of a batch.
#include "../common/element.cl"

__kernel void column_sums(__global const Element* restrict x, __global Element* restrict sums, int rows, int columns) {
  const long column = 8 * get_global_id(0);
  float8 sum = 0;
  for (long row = 0; row < rows; ++row) sum += load8(x + row * columns, column, columns, 0);
  store8(sums, column, columns, sum);
}
