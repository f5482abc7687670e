// Softmax, with one block for each row of D elements.
#include "row.cuh"

template <typename T, int D, int kThreads>
__global__ void __launch_bounds__(kThreads) softmax(const T* __restrict__ x, T* __restrict__ y) {
  using R = Row<T, D, kThreads>;
  const long start = static_cast<long>(blockIdx.x) * D;
  const R row(x + start);
  prefetch_ahead<1>(x, D * sizeof(T));
  const float peak = R::max([&](int i) { return row[i]; });
  float powers[R::kCount] = {};
  const float scale = __fdividef(1, R::sum([&](int i) { return powers[i] = __expf(row[i] - peak); }));
  R::write(y + start, [&](int i) { return powers[i] * scale; });
}
