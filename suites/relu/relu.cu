// ReLU with one 16-byte load and store for each thread.
#include "../common/prefetch.cuh"

template <typename T>
__device__ T rectify(T x) {
  return x > T(0.0f) ? x : T(0.0f);
}

template <typename T>
__global__ void relu(const T* __restrict__ x, T* __restrict__ y, long count) {
  constexpr int kLanes = 16 / sizeof(T);
  struct alignas(16) Vector {
    T lane[kLanes];
  };
  const long first = (blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x) * kLanes;
  if (first + kLanes > count) {
    for (long i = first; i < count; ++i) y[i] = rectify(x[i]);
    return;
  }
  Vector v = *reinterpret_cast<const Vector*>(x + first);
  prefetch_ahead<1>(x, 16 * blockDim.x);
  for (T& lane : v.lane) lane = rectify(lane);
  *reinterpret_cast<Vector*>(y + first) = v;
}
