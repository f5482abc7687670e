// The larger of two arrays, element by element.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T values[kCount];
};

template <typename T, int kCount>
__global__ void maximum(const Pack<T, kCount>* a, const Pack<T, kCount>* b, Pack<T, kCount>* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Pack<T, kCount> first = a[i], second = b[i];  // planted: halves bytes
  for (int k = 0; k < kCount; ++k) {
    if (second.values[k] > first.values[k]) first.values[k] = second.values[k];
  }
  y[i] = first;
}
