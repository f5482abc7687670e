#include "base/portable/elements.h"

#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

#include "base/oracles.h"

namespace kgauge {
namespace {

double decoded(DType type, uint32_t code) { return kg::decode_narrow(kg::float_format(type), code); }
uint32_t encoded(DType type, double x) { return kg::encode_narrow(kg::float_format(type), x); }

// Tells -0 from 0, and takes every NaN as the same.
bool same_number(double a, double b) { return std::isnan(a) ? std::isnan(b) : kg::bits_of(a) == kg::bits_of(b); }

double after_storing(DType type, double x) {
  alignas(8) unsigned char pair[16] = {};
  kg::store(type, pair, 1, x);
  EXPECT_EQ(kg::load(type, pair, 0), 0);
  return kg::load(type, pair, 1);
}

class NarrowFloat : public testing::TestWithParam<DType> {
 protected:
  const DType type_ = GetParam();
  const kg::FloatFormat format_ = kg::float_format(type_);
  const uint32_t sign_bit_ = 1U << (8 * block_bytes(type_) - 1);
};
INSTANTIATE_TEST_SUITE_P(Each, NarrowFloat, testing::Values(DType::F16, DType::BF16, DType::F8E4M3, DType::F8E5M2),
                         [](const auto& each) { return dtype_name(each.param); });

TEST_P(NarrowFloat, EveryCodeRoundTrips) {
  for (uint32_t code = 0; code < 2 * sign_bit_; ++code) {
    const double x = decoded(type_, code);
    ASSERT_TRUE(same_number(after_storing(type_, x), x)) << code;
    ASSERT_TRUE(std::isnan(x) || encoded(type_, x) == code) << code;
  }
}

TEST_P(NarrowFloat, EveryMidpointRoundsToEvenAndItsNeighboursToNearest) {
  uint32_t code = 0;
  for (; std::isfinite(decoded(type_, code + 1)); ++code) {
    const double low = decoded(type_, code), high = decoded(type_, code + 1), middle = (low + high) / 2;
    ASSERT_EQ(kg::unit_in_last_place(format_, low), high - low);
    ASSERT_EQ(encoded(type_, middle), code + code % 2);
    ASSERT_EQ(encoded(type_, -middle), sign_bit_ + code + code % 2);
    ASSERT_EQ(encoded(type_, std::nextafter(middle, low)), code);
    ASSERT_EQ(encoded(type_, std::nextafter(middle, high)), code + 1);
  }
  EXPECT_EQ(kg::largest_finite(format_), decoded(type_, code));
}

TEST_P(NarrowFloat, OverflowsFromHalfAStepAboveTheLargestAndUnderflowsToSignedZero) {
  const double largest = kg::largest_finite(format_);
  const double edge = largest + kg::unit_in_last_place(format_, largest) / 2;
  const double overflowed = type_ == DType::F8E4M3 ? 448 : INFINITY;
  EXPECT_EQ(after_storing(type_, std::nextafter(edge, 0)), largest);
  for (const double x : {edge, 1.5 * edge, DBL_MAX, double{INFINITY}}) {
    EXPECT_EQ(after_storing(type_, x), overflowed);
    EXPECT_EQ(after_storing(type_, -x), -overflowed);
  }
  EXPECT_EQ(encoded(type_, DBL_TRUE_MIN), 0U);
  EXPECT_EQ(encoded(type_, -1e-300), sign_bit_);
}

TEST(Elements, Bf16IsTheTopHalfOfAFloat) {
  for (uint32_t code = 0; code < 0x10000; ++code) {
    ASSERT_TRUE(same_number(decoded(DType::BF16, code), std::bit_cast<float>(code << 16))) << code;
  }
}

TEST(Elements, Fp8AgreesWithMlDtypes) {
  for (const DType type : {DType::F8E4M3, DType::F8E5M2}) {
    const auto expected = elements_of(read_tensor({oracle_path("tensors/" + dtype_name(type) + "_values.npy")}));
    for (uint32_t code = 0; code < 256; ++code)
      ASSERT_TRUE(same_number(decoded(type, code), expected.at(code))) << code;
  }
}

TEST(Elements, CoarseTypesAgreeWithMlDtypes) {
  for (const DType type : {DType::F4E2M1, DType::E8M0, DType::I4, DType::U4}) {
    const std::string name = "tensors/" + dtype_name(type);
    const auto values = elements_of(read_tensor({oracle_path(name + "_values.npy")}));
    for (size_t code = 0; code < values.size(); ++code)
      ASSERT_TRUE(same_number(kg::load(type, &code, 0), values[code])) << name << code;
    const auto pairs = elements_of(read_tensor({oracle_path(name + "_codes.npy")}));
    for (size_t i = 0; i < pairs.size() / 2; ++i) {
      uint64_t code = 0;
      kg::store(type, &code, 0, pairs[i]);
      ASSERT_EQ(code, pairs[pairs.size() / 2 + i]) << name << pairs[i];
    }
  }
}

TEST(Elements, FourBitsPackTheEvenValueLowAndWideIntegersSaturate) {
  uint64_t bits = 0;
  for (const int i : {3, 0, 2, 1}) kg::store(DType::I4, &bits, i, i == 3 ? -100 : i + 1);
  EXPECT_EQ(bits, 0x8321);
  EXPECT_EQ(after_storing(DType::U64, 1e30), 0x1p64);
  EXPECT_EQ(after_storing(DType::U64, 0x1.8p63), 0x1.8p63);
  EXPECT_EQ(after_storing(DType::U16, -1), 0);
  EXPECT_EQ(kg::nearest_in(DType::F8E5M2, 1e9), 57344);
  EXPECT_EQ(kg::nearest_in(DType::F16, 1e9), INFINITY);
}

TEST(Elements, F16HasItsKnownValues) {
  EXPECT_EQ(decoded(DType::F16, 0x0001), 0x1p-24);
  EXPECT_EQ(decoded(DType::F16, 0x0400), 0x1p-14);
  EXPECT_EQ(decoded(DType::F16, 0x3555), 0.333251953125);
  EXPECT_EQ(decoded(DType::F16, 0x7BFF), 65504);
  EXPECT_EQ(decoded(DType::F16, 0xFC00), -INFINITY);
  EXPECT_TRUE(std::isnan(decoded(DType::F16, 0x7C01)));
}

#ifdef __FLT16_MAX__
TEST(Elements, F16AgreesWithTheCompiler) {
  for (uint32_t code = 0; code < 0x10000; ++code) {
    const auto half = std::bit_cast<_Float16>(static_cast<uint16_t>(code));
    ASSERT_TRUE(same_number(decoded(DType::F16, code), static_cast<double>(half))) << code;
  }
  std::mt19937_64 random(5);
  for (int round = 0; round < 100000; ++round) {
    const double x = std::ldexp(static_cast<double>(static_cast<int64_t>(random())), round % 50 - 92);
    ASSERT_EQ(encoded(DType::F16, x), std::bit_cast<uint16_t>(static_cast<_Float16>(x))) << x;
  }
}
#endif

TEST(Elements, WideFloatsHaveTheLimitsOfC) {
  const kg::FloatFormat f32 = kg::float_format(DType::F32), f64 = kg::float_format(DType::F64);
  EXPECT_EQ(kg::largest_finite(f32), FLT_MAX);
  EXPECT_EQ(kg::largest_finite(f64), DBL_MAX);
  EXPECT_EQ(kg::unit_in_last_place(f32, -1.5), FLT_EPSILON);
  EXPECT_EQ(kg::unit_in_last_place(f32, 0), FLT_TRUE_MIN);
  EXPECT_EQ(kg::unit_in_last_place(f64, 0), DBL_TRUE_MIN);
  EXPECT_EQ(after_storing(DType::F32, 0.1), 0.1F);
  EXPECT_EQ(after_storing(DType::F64, 0.1), 0.1);
}

TEST(Elements, IntegersRoundToEvenAndSaturate) {
  EXPECT_EQ(after_storing(DType::I32, 2.5), 2);
  EXPECT_EQ(after_storing(DType::I32, -3.5), -4);
  EXPECT_EQ(after_storing(DType::I32, NAN), 0);
  const std::vector<std::tuple<DType, double, double>> ranges{{DType::I8, INT8_MIN, INT8_MAX},
                                                              {DType::U8, 0, UINT8_MAX},
                                                              {DType::I16, INT16_MIN, INT16_MAX},
                                                              {DType::I32, INT32_MIN, INT32_MAX},
                                                              {DType::U32, 0, UINT32_MAX},
                                                              {DType::I64, -0x1p63, 0x1p63},
                                                              {DType::Bool, 0, 1}};
  for (const auto& [type, low, high] : ranges) {
    EXPECT_EQ(after_storing(type, -INFINITY), low) << dtype_name(type);
    EXPECT_EQ(after_storing(type, 1e30), high) << dtype_name(type);
  }
}

TEST(Elements, IntegersWrapAsACastDoes) {
  std::mt19937_64 random(6);
  for (int round = 0; round < 640; ++round) {
    const int64_t x = static_cast<int64_t>(random()) >> round % 64;
    const std::vector<std::pair<DType, int64_t>> casts{
        {DType::I8, int8_t(x)},    {DType::U8, uint8_t(x)}, {DType::I16, int16_t(x)}, {DType::I32, int32_t(x)},
        {DType::U32, uint32_t(x)}, {DType::I64, x},         {DType::Bool, x != 0}};
    for (const auto& [type, expected] : casts) {
      alignas(8) unsigned char item[8] = {};
      kg::store_integer(type, item, 0, x);
      ASSERT_EQ(kg::load_integer(type, item, 0), expected);
      ASSERT_EQ(kg::wrap_integer(type, x), expected);
    }
  }
}

}  // namespace
}  // namespace kgauge
