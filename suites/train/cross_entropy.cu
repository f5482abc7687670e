// Cross entropy, with one block for each row.
#include "../common/reduce.cuh"

template <typename T>
__global__ void cross_entropy(const T* logits, const int* target, float* loss, int classes) {
  const T* row = logits + static_cast<long>(blockIdx.x) * classes;
  float peak = row[0];
  for (int j = threadIdx.x; j < classes; j += blockDim.x) peak = fmaxf(peak, row[j]);
  peak = block_reduce(peak, Larger());
  float sum = 0;
  for (int j = threadIdx.x; j < classes; j += blockDim.x) sum += expf(static_cast<float>(row[j]) - peak);
  sum = block_reduce(sum, Add());
  if (threadIdx.x == 0) loss[blockIdx.x] = logf(sum) + peak - static_cast<float>(row[target[blockIdx.x]]);
}
