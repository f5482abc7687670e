// What the activations share: a map over tensors, with one 16-byte load of each for each thread.
#pragma once

#include "../common/pack.cuh"
#include "../common/prefetch.cuh"

// y[i] = f(inputs[i]...)
template <typename T, typename Function, typename... Inputs>
__device__ void map(T* y, long count, Function f, const Inputs*... inputs) {
  constexpr int kLanes = kWidest<T>;
  const long first = (blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x) * kLanes;
  if (first + kLanes > count) {
    for (long i = first; i < count; ++i) y[i] = T(f(float(inputs[i])...));
    return;
  }
  const auto finish = [&](const auto&... packs) {
    (prefetch_ahead<1>(inputs, 16 * blockDim.x), ...);
    store<kLanes>(y + first, [&](int i) { return f(packs[i]...); });
  };
  finish(load<kLanes>(inputs + first)...);
}

// x * sigmoid(z). Both intrinsics are good to about two ulps.
__device__ inline float gated(float x, float z) { return __fdividef(x, 1 + __expf(-z)); }
