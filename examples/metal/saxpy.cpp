// A Metal kernel as a lambda, on metal-cpp. Link it with kgauge::main.
#include <Metal/Metal.hpp>
#include <kgauge/kgauge.hpp>
#include <stdexcept>

namespace {

constexpr const char* kSource = R"(
kernel void saxpy(device const float* x, device const float* y, device float* z, unsigned i [[thread_position_in_grid]]) {
  z[i] = 2 * x[i] + y[i];
})";

NS::SharedPtr<MTL::ComputePipelineState> build(MTL::Device* device) {
  const auto text = [](const char* bytes) { return NS::String::string(bytes, NS::UTF8StringEncoding); };
  NS::Error* error = nullptr;
  const auto library = NS::TransferPtr(device->newLibrary(text(kSource), nullptr, &error));
  if (!library) throw std::runtime_error(error->localizedDescription()->utf8String());
  return NS::TransferPtr(
      device->newComputePipelineState(NS::TransferPtr(library->newFunction(text("saxpy"))).get(), &error));
}

}  // namespace

KGAUGE_BENCHMARK("saxpy")
    .axis("n", {1 << 24})
    .input("x", "f32[n]")
    .input("y", "f32[n]")
    .output("z", "f32[n]")
    .formula("z[i] = 2 * x[i] + y[i]")
    .kernel("plain", "metal", [](const kgauge::Args& a) {
      const auto pool = NS::TransferPtr(NS::AutoreleasePool::alloc()->init());
      MTL::ComputeCommandEncoder* encoder = a.stream();
      static const auto pipeline = build(encoder->device());
      encoder->setComputePipelineState(pipeline.get());
      NS::UInteger slot = 0;
      for (const char* name : {"x", "y", "z"}) encoder->setBuffer(a.buffer(name), a.offset_bytes(name), slot++);
      encoder->dispatchThreadgroups(MTL::Size(a.integer("n") / 256, 1, 1), MTL::Size(256, 1, 1));
    });
