// The sum of each column, with one thread for each. It is meant for the few rows of a batch.

template <typename T>
__global__ void column_sums(const T* __restrict__ x, T* __restrict__ sums, int rows, int columns) {
  const long column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= columns) return;
  float sum = 0;
#pragma unroll 16
  for (long row = 0; row < rows; ++row) sum += float(x[row * columns + column]);
  sums[column] = T(sum);
}
