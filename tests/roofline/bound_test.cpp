#include "roofline/bound.h"

#include <gmock/gmock.h>

#include "spec/spec_fixture.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

// Round figures: 1 MB takes 1 µs from DRAM, and 1 MFLOP takes 1 µs in f32.
const Ceilings kRound{.dram_gbps = 1000,
                      .write_gbps = 1250,
                      .cache_bytes = 8e6,
                      .caches = {{4e6, 2000}, {2e6, 4000}},
                      .launch_us = 0.1,
                      .units = {{"f64", 500},
                                {"f32", 1000},
                                {"f16", 2000},
                                {"tensor_f64", 1010},
                                {"tensor_tf32", 8000},
                                {"tensor_f16", 16000},
                                {"tensor_bf16", 15000},
                                {"tensor_fp8", 32000},
                                {"tensor_int8", 31000}}};

std::string bound_summary(const Work& work) {
  const Roofline bound = bound_of(work, kRound);
  return fmt::format("{} {} {:g}", bound.bound, bound.roof, bound.bound_us);
}

TEST(Bound, IsTheLongestOfMemoryComputeAndLaunch) {
  EXPECT_EQ(bound_summary({3e6, 2e6, {"f32"}}), "memory dram 3");
  EXPECT_EQ(bound_summary({2e6, 3e6, {"f32"}}), "compute f32 3");
  EXPECT_EQ(bound_summary({2e3, 3e3, {"f32"}}), "launch launch 0.1");
  EXPECT_EQ(bound_summary({2e6, 3e9, {"a unit that it lacks"}}), "memory dram 2");
}

TEST(Bound, TakesTheCacheOnlyForWarmDataThatFits) {
  EXPECT_EQ(bound_summary({.bytes = 6e6, .warm = true}), "memory cache 3");
  EXPECT_EQ(bound_summary({.bytes = 3e6, .warm = true}), "memory cache 0.75");
  EXPECT_EQ(bound_summary({.bytes = 1e6, .warm = true}), "memory cache 0.25");
  EXPECT_EQ(bound_summary({.bytes = 9e6, .warm = true}), "memory dram 9");
}

class CaseBound : public SpecFixture {
 protected:
  [[nodiscard]] Case product(const std::string& a, const std::string& b, const std::string& keys = "",
                             const std::string& formula = "c[i,j] = sum[k](a[i,k] * b[k,j] * scale)") const {
    return first(fmt::format(
        "[inputs]\nscale = '{}[]'\na = '{}[2048, 2048]'\nb = '{}[2048, 2048]'\n[outputs]\nc = '{}[2048, 2048]'\n"
        "[reference]\nformula = '{}'{}{}",
        a == "f64" ? a : "f32", a, b, a == "f64" ? a : "f32", formula, kCpuKernel, keys));
  }
  static std::string unit_of(const Case& c) {
    return fastest_unit(kRound, work_of(c, result_for(c), false).units)->unit;
  }

  // Copies 10 MB to 10 MB, which takes 20 µs from DRAM.
  [[nodiscard]] Case copy() const {
    return first("[inputs]\nx = 'f32[2500000]'\n[outputs]\ny = 'f32[2500000]'\n[reference]\nformula = 'y[i] = x[i]'" +
                 kCpuKernel);
  }
  static Roofline at(const Case& c, double time_us, const std::string& cache = "cold", bool on_gpu = true) {
    Result result = result_for(c);
    result.timing = {.median_us = time_us, .ci_us = {time_us, time_us}, .cache = cache};
    return roofline_of(c, result, kRound, on_gpu);
  }
};

TEST_F(CaseBound, TakesTheFastestUnitThatHoldsBothOperands) {
  EXPECT_EQ(unit_of(product("f64", "f64")), "tensor_f64");
  EXPECT_EQ(unit_of(product("f32", "f32")), "f32");
  EXPECT_EQ(unit_of(product("f16", "f16")), "tensor_f16");
  EXPECT_EQ(unit_of(product("bf16", "bf16")), "tensor_bf16");
  EXPECT_EQ(unit_of(product("f8e4m3", "f8e5m2")), "tensor_fp8");
  EXPECT_EQ(unit_of(product("i8", "u8")), "tensor_int8");
  EXPECT_EQ(unit_of(product("f16", "bf16")), "tensor_tf32");
  EXPECT_EQ(unit_of(product("q4_K", "bf16")), "tensor_bf16");
  EXPECT_EQ(unit_of(product("q4_K", "f32")), "f32");
}

TEST_F(CaseBound, FollowsTheDeclaredPrecision) {
  EXPECT_EQ(unit_of(product("f32", "f32", "precision = 'tf32'")), "tensor_tf32");
  EXPECT_EQ(unit_of(product("f32", "f32", "precision = 'bf16'")), "tensor_bf16");
  EXPECT_EQ(unit_of(product("f64", "f64", "precision = 'tf32'")), "tensor_tf32");
  EXPECT_EQ(unit_of(product("f16", "f16", "precision = 'f16'", "c[i,j] = a[i,j] * b[i,j]")), "f16");
}

TEST_F(CaseBound, KeepsMatrixUnitsForMatrixProducts) {
  EXPECT_EQ(unit_of(product("f16", "f16", "", "c[i,j] = a[i,j] * b[i,j]")), "f32");
  EXPECT_EQ(unit_of(product("f16", "f16", "", "c[i,j] = a[i,j] / sum[k](a[i,k] * b[i,k])")), "f32");
  EXPECT_EQ(unit_of(product("f16", "f16", "", "c[i,j] = 2 * sum[k if k <= i](a[i,k] * b[k,j])")), "tensor_f16");
  EXPECT_EQ(unit_of(first("[inputs]\na = 'f16[8]'\n[reference]\nflops = 1" + kCpuKernel)), "tensor_f16");
}

TEST_F(CaseBound, HoldsWorkThatMostlyWritesToTheRateOfWriting) {
  EXPECT_EQ(at(copy(), 40).peak, 1000);
  EXPECT_EQ(at(first("[outputs]\ny = 'f32[2500000]'" + kCpuKernel), 40).peak, 1250);
}

TEST_F(CaseBound, GivesTheShareThatIsReached) {
  EXPECT_DOUBLE_EQ(at(copy(), 80).fraction, 0.25);
  EXPECT_EQ(at(copy(), 0).fraction, 0);
}

TEST_F(CaseBound, FlagsATimeThatBeatsPhysicsWithItsCause) {
  EXPECT_EQ(at(copy(), 19.5).impossible, "");
  EXPECT_THAT(at(copy(), 18).impossible, HasSubstr("set `bytes`"));
  EXPECT_EQ(at(copy(), 18, "cold", false).impossible, "");
  EXPECT_THAT(at(product("f32", "f32"), 1000).impossible, HasSubstr("set `flops`"));
  EXPECT_THAT(at(product("f32", "f32", "tolerance = { rtol = 0.1 }"), 1000).impossible, HasSubstr("tolerance"));
}

TEST_F(CaseBound, AllowsWarmDataACachesWorthOfHits) {
  EXPECT_EQ(at(copy(), 13, "warm").impossible, "");
  EXPECT_NE(at(copy(), 10, "warm").impossible, "");
}

TEST_F(CaseBound, IsOnlyAnUpperLimitWhereTheWorkMayBeLess) {
  const std::string lookup = "[inputs]\nx = 'f32[2500000]'\nat = 'i32[4]'\n[outputs]\ny = 'f32[4]'\n";
  const Roofline unknown = at(first(lookup + kCpuKernel), 3);
  EXPECT_TRUE(unknown.at_most);
  EXPECT_EQ(unknown.impossible, "");
  EXPECT_FALSE(at(first(lookup + "[reference]\nbytes = 1e7" + kCpuKernel), 30).at_most);
  EXPECT_FALSE(at(copy(), 80).at_most);
}

}  // namespace
}  // namespace kgauge
