// The lower layer. Run it in this folder.
#include <cstdio>
#include <kgauge/kgauge.hpp>

int main() try {
  constexpr int kCount = 1 << 20;
  const kgauge::Device device("opencl");
  const kgauge::Kernel scale = device.load("scale.cl").kernel("scale", {{"factor", 2.5F}});
  const kgauge::Buffer x = device.buffer(std::vector<float>(kCount, 4));
  const kgauge::Buffer y = device.buffer("f32", kCount);
  const kgauge::Timing timing = device.time(scale.bind({kCount / 256}, {256}, {x, y}));
  const double least_us = device.bound(8.0 * kCount).bound_us;
  std::printf("y[0] = %g in %.1f us; the limit is %.1f us\n", y.read<float>()[0], timing.median_us, least_us);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
