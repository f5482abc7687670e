// Layer norm, with one block for each row of D elements. Asking for only 1280 threads on a multiprocessor lets
// the compiler load the weights early and keep them.
#include "row.cuh"

template <typename T, int D, int kThreads>
__global__ void __launch_bounds__(kThreads, 1280 / kThreads)
    layernorm(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ b, T* __restrict__ y) {
  using R = Row<T, D, kThreads>;
  const long start = static_cast<long>(blockIdx.x) * D;
  const R row(x + start), weight(w), bias(b);
  prefetch_ahead<3>(x, D * sizeof(T));
  const float mean = R::sum([&](int i) { return row[i]; }) / D;
  const float scale = rsqrtf(R::sum([&](int i) { return (row[i] - mean) * (row[i] - mean); }) / D + 1e-5f);
  R::write(y + start, [&](int i) { return (row[i] - mean) * scale * weight[i] + bias[i]; });
}
