// The bound holds for honest f32 arithmetic, and is tight enough to tell it from cheaper kinds.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "verify/evaluated.h"

namespace kgauge {
namespace {

double worst_share(const Evaluated& evaluated, const std::function<float(int)>& kernel) {
  double worst = 0;
  int i = 0;
  for (const kg::Judgement& each : evaluated.output())
    worst = std::max(worst, std::abs(kernel(i++) - each.expected) / each.bound);
  return worst;
}

float as_tf32(double x) { return std::bit_cast<float>((std::bit_cast<uint32_t>(float(x)) + 0x1000) & ~0x1FFFU); }

float as_f16(double x) {
  uint16_t bits = 0;
  kg::store(DType::F16, &bits, 0, x);
  return static_cast<float>(kg::load(DType::F16, &bits, 0));
}

class DotBound : public testing::TestWithParam<int> {
 protected:
  void fill_with(const std::string& fill) {
    e_.emplace(fmt::format("inputs.a = {{ type = 'f32[48, {0}]', fill = '{1}' }}\n"
                           "inputs.b = {{ type = 'f32[{0}]', fill = '{1}' }}\noutputs.c = 'f32[48]'",
                           GetParam(), fill),
               "c[i] = sum[k](a[i,k] * b[k])");
    a_ = e_->input(0);
    b_ = e_->input(1);
  }

  // `step` gets the sum so far and a term's factors.
  template <typename Step>
  double share(Step step, int terms = GetParam()) {
    return worst_share(*e_, [&](int i) {
      const double* row = &a_[i * GetParam()];
      float sum = 0;
      for (int k = 0; k < terms; ++k) sum = step(sum, float(row[k]), float(b_[k]));
      return sum;
    });
  }
  static float plain(float sum, float a, float b) { return sum + a * b; }

 private:
  std::optional<Evaluated> e_;
  std::vector<double> a_, b_;
};

TEST_P(DotBound, HoldsForASequentialSumOnAnyFill) {
  for (const char* fill : {"normal", "uniform(0, 1)", "normal(100, 1)", "0.1"}) {
    fill_with(fill);
    EXPECT_LT(share(plain), 0.6) << fill;
  }
}

TEST_P(DotBound, CatchesTf32AndF16SumsAndADroppedTerm) {
  fill_with("normal");
  EXPECT_GT(share([](float sum, float a, float b) { return sum + as_tf32(a) * as_tf32(b); }), 1.5);
  EXPECT_GT(share([](float sum, float a, float b) { return as_f16(sum + a * b); }), 10);
  EXPECT_GT(share(plain, GetParam() - 1), 2);
}

INSTANTIATE_TEST_SUITE_P(Terms, DotBound, testing::Values(1, 64, 4096, 65536), testing::PrintToStringParamName());

TEST(Bound, IsZeroWhereNothingRoundsAndAnUlpForAConversion) {
  for (const kg::Judgement& each : Evaluated("inputs.x = 'f16[99]'\noutputs.y = 'f16[99]'", "y[i] = -x[i]").output())
    EXPECT_EQ(each.bound, 0);
  for (const kg::Judgement& each : Evaluated("inputs.x = 'f32[99]'\noutputs.y = 'f16[99]'", "y[i] = -x[i]").output())
    EXPECT_EQ(each.bound, std::ldexp(1, std::max(std::ilogb(each.expected), -14) - 10));
}

TEST(Bound, IsThatOfF64ForF64Tensors) {
  for (const kg::Judgement& each :
       Evaluated("inputs.x = 'f64[99]'\noutputs.y = 'f64[99]'", "y[i] = exp(x[i])").output())
    EXPECT_LT(each.bound, 1e-14 * each.expected);
}

TEST(Bound, GrowsWhereTermsCancel) {
  const Evaluated e("inputs.x = 'f32[999]'\noutputs.y = 'f32[999]'", "y[i] = (x[i] + 4096) - 4096");
  const std::vector<double> x = e.input(0);
  const double share = worst_share(e, [&](int i) { return (float(x[i]) + 4096) - 4096; });
  EXPECT_GT(share, 0.02);
  EXPECT_LT(share, 0.5);
}

TEST(Bound, IsWidenedByRoundedWhichLeavesTheValue) {
  const Evaluated e("inputs.x = 'f32[999]'\noutputs.y = 'f32[999]'", "y[i] = 3 * rounded(f16, x[i])");
  const std::vector<double> x = e.input(0);
  EXPECT_EQ(e.output()[5].expected, 3 * x[5]);
  EXPECT_THAT(worst_share(e, [&](int i) { return 3 * as_f16(x[i]); }),
              testing::AllOf(testing::Gt(0.1), testing::Lt(1)));
}

bool passes(DType type, double got, double expected) {
  return kg::is_sound(kg::judge_float({.dtype = type}, got, {expected, 0}));
}

TEST(Bound, NeverCoversANanOrAnInfinity) {
  const double inf = kg::infinity();
  const double nan = kg::not_a_number();
  EXPECT_TRUE(passes(DType::F32, nan, nan));
  EXPECT_TRUE(passes(DType::F32, -inf, -inf));
  EXPECT_FALSE(passes(DType::F32, nan, 1));
  EXPECT_FALSE(passes(DType::F32, 0, nan));
  EXPECT_FALSE(passes(DType::F32, inf, -inf));
  EXPECT_FALSE(passes(DType::F32, nan, inf));
  EXPECT_FALSE(passes(DType::F32, 3e38, inf));
  EXPECT_FALSE(kg::is_sound(kg::judge_float({.dtype = DType::F32}, nan, {1, inf})));
}

TEST(Bound, LetsTheOutputTypeOverflow) {
  EXPECT_TRUE(passes(DType::F16, kg::infinity(), 70000));
  EXPECT_FALSE(passes(DType::F16, 65504, 70000));
  EXPECT_FALSE(passes(DType::F16, kg::infinity(), 60000));
  EXPECT_TRUE(passes(DType::F8E4M3, 448, 1000));
}

}  // namespace
}  // namespace kgauge
