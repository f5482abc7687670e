// Transposes of a square matrix, in tiles of 32 by 32 with blocks of 32 by 8.
template <int kPadding>
__global__ void tiled(const float* x, float* y, int n) {
  __shared__ float tile[32][32 + kPadding];
  const int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int k = 0; k < 32; k += 8) tile[ty + k][tx] = x[(top + ty + k) * n + left + tx];
  __syncthreads();
  for (int k = 0; k < 32; k += 8) y[(left + ty + k) * n + top + tx] = tile[tx][ty + k];  // planted: tile
}

// Each of its two sides walks either along a row of the matrix or down a column.
template <bool kLoadsDown, bool kStoresDown>
__global__ void walk(const float* x, float* y, int n) {
  __shared__ float tile[32][33];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int k = 0; k < 32; k += 8) {
    const int row = kLoadsDown ? threadIdx.x : threadIdx.y + k, col = kLoadsDown ? threadIdx.y + k : threadIdx.x;
    tile[row][col] = x[(top + row) * n + left + col];  // planted: loads
  }
  __syncthreads();
  for (int k = 0; k < 32; k += 8) {
    const int row = kStoresDown ? threadIdx.x : threadIdx.y + k, col = kStoresDown ? threadIdx.y + k : threadIdx.x;
    y[(left + row) * n + top + col] = tile[col][row];  // planted: stores
  }
}
