#include "roofline/probes.h"

#include <gmock/gmock.h>

#include "roofline/bound.h"
#include "support/project.h"

namespace kgauge {
namespace {

TEST(BestRate, GrowsARunUntilItsStartIsHidden) {
  const auto run = [](int64_t rounds) { return ProbeRun{10 + 0.5 * static_cast<double>(rounds), 1000.0 * rounds}; };
  EXPECT_NEAR(best_rate(run), 2, 0.01);
}

TEST(BestRate, TakesTheRunThatWasLeftAlone) {
  int calls = 0;
  const auto run = [&](int64_t rounds) { return ProbeRun{(++calls == 3 ? 3000.0 : 9000.0) * rounds, 3e6 * rounds}; };
  EXPECT_DOUBLE_EQ(best_rate(run), 1);
}

TEST(BestRate, IsNotFooledByASlowFirstLaunch) {
  int calls = 0;
  const auto run = [&](int64_t rounds) { return ProbeRun{++calls == 1 ? 1e6 : 10.0 + rounds, 1000.0 * rounds}; };
  EXPECT_NEAR(best_rate(run), 1, 0.01);
}

TEST(BestRate, IsZeroForAProbeThatDoesNoWork) {
  EXPECT_EQ(best_rate([](int64_t) { return ProbeRun{5000, 0}; }), 0);
  EXPECT_EQ(best_rate([](int64_t rounds) { return ProbeRun{0, 1.0 * rounds}; }), 0);
}

TEST(CeilingsKey, ChangesWithTheDeviceAndItsDriver) {
  const DeviceInfo device{.id = "cpu", .name = "Abacus", .driver = "1"};
  const auto key_with = [&](auto DeviceInfo::*member, auto value) {
    DeviceInfo other = device;
    other.*member = value;
    return ceilings_key(other, *find_backend("cpu"));
  };
  const std::string key = key_with(&DeviceInfo::name, "Abacus");
  EXPECT_EQ(key, ceilings_key(device, *find_backend("cpu")));
  EXPECT_NE(key, key_with(&DeviceInfo::name, "Slate"));
  EXPECT_NE(key, key_with(&DeviceInfo::driver, "2"));
  EXPECT_NE(key, key_with(&DeviceInfo::instance, "bus 2"));
  EXPECT_NE(key, key_with(&DeviceInfo::units, 7));
}

// Hopper runs the instructions of the GPUs before it too, if it is not built for as itself.
TEST(CudaProbes, CountProductsWithMma) {
  KGAUGE_SKIP_WITHOUT("cuda");
  const DeviceName name = parse_device_name("cuda");
  const std::unique_ptr<Device> device = open_device(name);
  if (device->info().capability < 80) GTEST_SKIP() << "this GPU has no bf16 tensor cores";
  const Ceilings found =
      measure_ceilings(*device, *name.backend, {fmt::format("-arch=sm_{}", device->info().capability)});
  for (const char* unit : {"tensor_tf32", "tensor_f16", "tensor_bf16", "tensor_int8"}) {
    ASSERT_NE(fastest_unit(found, {unit}), nullptr) << unit;
    RecordProperty(unit, static_cast<int>(fastest_unit(found, {unit})->gflops));
  }
}

}  // namespace
}  // namespace kgauge
