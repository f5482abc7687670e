#include <kgauge/kgauge.hpp>

__global__ void saxpy(const float* x, const float* y, float* z, long n) {
  const long i = blockIdx.x * long(blockDim.x) + threadIdx.x;
  if (i < n) z[i] = 2 * x[i] + y[i];
}

KGAUGE_BENCHMARK("saxpy")
    .axis("n", {1 << 20, 1 << 24})
    .input("x", "f32[n]")
    .input("y", "f32[n]")
    .output("z", "f32[n]")
    .formula("z[i] = 2 * x[i] + y[i]")
    .kernel("plain", "cuda", [](const kgauge::Args& a) {
      const long n = a.integer("n");
      saxpy<<<(n + 255) / 256, 256, 0, a.stream()>>>(a.data<float>("x"), a.data<float>("y"), a.data<float>("z"), n);
    });
