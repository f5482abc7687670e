// The suites' own conversions and exp on the CPU, against the verifier's and the C library's.
#include "device/cpu/kernels/narrow_floats.h"
// The types above come before every kernel.
#include <gtest/gtest.h>

#include <cmath>

#include "../../suites/common/floats.h"

namespace {

TEST(SuiteFloats, ConvertEveryHalfAndEveryTieBetweenTwo) {
  const kg::FloatFormat format = kg::float_format(kg::DType::F16);
  const auto narrowed = [](float value) {
    kgauge_f16 half;
    store(&half, 0, value);
    return __builtin_bit_cast(unsigned short, half);
  };
  for (unsigned bits = 0; bits < 0x10000; ++bits) {
    const auto half = __builtin_bit_cast(kgauge_f16, static_cast<unsigned short>(bits));
    const auto wanted = static_cast<float>(kg::decode_narrow(format, bits));
    if (std::isnan(wanted)) {
      ASSERT_TRUE(std::isnan(load(&half, 0)) && (narrowed(wanted) & 0x7FFF) > 0x7C00) << bits;
      continue;
    }
    ASSERT_EQ(bits_of(load(&half, 0)), bits_of(wanted)) << bits;
    const auto next = static_cast<float>(kg::decode_narrow(format, bits + 1));
    const float tie =
        std::isfinite(next) && std::isfinite(wanted) ? (wanted + next) / 2 : std::copysign(65520.0F, wanted);
    for (const float value : {wanted, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)})
      ASSERT_EQ(narrowed(value), kg::encode_narrow(format, value)) << value;
  }
}

TEST(SuiteFloats, HaveAnExpThatIsGoodToTwoUlps) {
  for (int step = -87'000; step <= 88'000; ++step) {
    const float x = static_cast<float>(step) / 1000;
    ASSERT_NEAR(exponential(x) / std::exp(static_cast<double>(x)), 1, 0x1p-22) << x;
  }
  EXPECT_EQ(exponential(-INFINITY), 0);
  EXPECT_EQ(exponential(1000), INFINITY);
  EXPECT_TRUE(std::isnan(exponential(NAN)));
}

}  // namespace
