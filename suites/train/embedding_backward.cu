// An embedding's gradient, with one block for each token.
template <typename T>
__global__ void embedding_backward(const T* dy, const int* ids, float* dw, int d) {
  const long token = blockIdx.x, row = ids[token];
  for (int j = threadIdx.x; j < d; j += blockDim.x) atomicAdd(&dw[row * d + j], static_cast<float>(dy[token * d + j]));
}
