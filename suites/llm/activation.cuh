// What the activations share: a map over tensors, with one 16-byte load of each for each thread.
#pragma once

#include "../common/pack.cuh"
#include "../common/prefetch.cuh"

// `meanwhile` runs while the packs are on their way.
template <typename T, typename Function, typename Meanwhile, typename... Packs>
__device__ void apply(T* y, Function f, Meanwhile meanwhile, const Packs&... packs) {
  meanwhile();
  store<kWidest<T>>(y, [&](int i) { return f(packs[i]...); });
}

// y[i] = f(inputs[i]...)
template <typename T, typename Function, typename... Inputs>
__device__ void map(T* y, long count, Function f, const Inputs*... inputs) {
  constexpr int kLanes = kWidest<T>;
  const long first = (blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x) * kLanes;
  if (first + kLanes > count) {
    for (long i = first; i < count; ++i) y[i] = T(f(float(inputs[i])...));
    return;
  }
  const auto prefetch = [&] { (prefetch_ahead<1>(inputs, 16 * blockDim.x), ...); };
  apply(y + first, f, prefetch, load<kLanes>(inputs + first)...);
}

// x * sigmoid(z). Both intrinsics are good to about two ulps.
__device__ inline float gated(float x, float z) { return __fdividef(x, 1 + __expf(-z)); }
