#include <kgauge/kgauge.hpp>

static void saxpy(const float* x, const float* y, float* z, long n) {
  for (long i = 0; i < n; ++i) z[i] = 2 * x[i] + y[i];
}

KGAUGE_BENCHMARK("saxpy")
    .axis("n", {1 << 16, 1 << 20})
    .input("x", "f32[n]")
    .input("y", "f32[n]")
    .output("z", "f32[n]")
    .formula("z[i] = 2 * x[i] + y[i]")
    .kernel("loop", "cpu", [](const kgauge::Args& a) {
      saxpy(a.data<float>("x"), a.data<float>("y"), a.data<float>("z"), a.integer("n"));
    });
