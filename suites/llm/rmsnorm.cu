// RMS norm, with one block for each row of D elements. Asking for only 1280 threads on a multiprocessor lets
// the compiler load the weights early and keep them.
#include "row.cuh"

template <typename T, int D, int kThreads>
__global__ void __launch_bounds__(kThreads, 1280 / kThreads)
    rmsnorm(const T* __restrict__ x, const T* __restrict__ w, T* __restrict__ y) {
  using R = Row<T, D, kThreads>;
  const long start = static_cast<long>(blockIdx.x) * D;
  const R row(x + start), weight(w);
  prefetch_ahead<2>(x, D * sizeof(T));
  const float scale = rsqrtf(R::sum([&](int i) { return row[i] * row[i]; }) / D + 1e-6f);
  R::write(y + start, [&](int i) { return row[i] * scale * weight[i]; });
}
