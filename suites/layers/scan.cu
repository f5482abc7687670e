// A running sum, with one block for each row.
template <typename T>
__global__ void scan(const T* x, T* y, long n) {
  __shared__ T of_warps[32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  T carry = 0;
  for (long first = 0; first < n; first += blockDim.x) {
    const long i = first + threadIdx.x;
    T sum = i < n ? x[blockIdx.x * n + i] : T(0);
    for (int step = 1; step < 32; step *= 2) {
      const T before = __shfl_up_sync(~0U, sum, step);
      if (lane >= step) sum += before;
    }
    if (lane == 31) of_warps[warp] = sum;
    __syncthreads();
    for (int each = 0; each < blockDim.x / 32; ++each) {
      if (each == warp && i < n) y[blockIdx.x * n + i] = carry + sum;
      carry += of_warps[each];
    }
    __syncthreads();
  }
}
