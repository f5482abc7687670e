#include "formula/cost.h"

#include "formula/formulas.h"

namespace kgauge {
namespace {

Cost cost_over(const std::string& signature, const std::string& text) { return cost_of(formula_over(signature, text)); }

double vector_flops(const std::string& value) {
  return cost_over("x = f32[10]; ids = i32[10]; s = f32[] -> y = f32[10]", "y[i] = " + value).flops;
}

TEST(FormulaCost, OfAMatrixProductIsTwoMnk) {
  const Cost cost = cost_over("a = f16[3, 7]; b = f16[7, 5] -> c = f32[3, 5]", "c[i,j] = sum[k](a[i,k] * b[k,j])");
  EXPECT_EQ(cost.flops, 2 * 3 * 5 * 7);
  EXPECT_EQ(cost.bytes, 2 * 21 + 2 * 35 + 4 * 15);
  EXPECT_FALSE(cost.estimated || cost.flops_follow_data || cost.bytes_follow_data);
}

TEST(FormulaCost, OfScansSegmentsScattersAndTransformsFollowsTheWork) {
  for (const char* value : {"sum[j if j <= i](x[j])", "where(i > 0, y[i - 1], 0) + x[i]", "sort[j](x[j], i)"})
    EXPECT_EQ(vector_flops(value), 10) << value;
  EXPECT_EQ(cost_over("x = f32[90]; p = i32[11] -> y = f32[10]", "y[r] = sum[k if p[r] <= k < p[r + 1]](x[k]^2)").flops,
            180);
  EXPECT_EQ(cost_over("x = i32[90] -> y = i32[10]", "y[x[i]] += 1").flops, 90);
  EXPECT_EQ(cost_over("x = c64[64] -> y = c64[64]", "y[k] = fft[j](x[j], k)").flops, 5 * 64 * 6);
  EXPECT_EQ(cost_over("a = c64[3, 7]; b = c64[7, 5] -> c = c64[3, 5]", "c[i,j] = sum[k](a[i,k] * b[k,j])").flops,
            (8 * 7 + 2) * 3 * 5);
  const Cost sorted = cost_over("k = i32[9]; v = f32[9] -> y = f32[9]", "y[r] = v[argsort[j](k[j], r)]");
  EXPECT_TRUE(sorted.bytes == 3 * 36 && !sorted.bytes_follow_data);
}

TEST(FormulaCost, OfAGradientLeavesOutWhatItDoesNotNeed) {
  const Cost cost = cost_over("a = f32[3, 7]; b = f32[7, 5]; dc = f32[3, 5] -> da = f32[3, 7]",
                              "c[i,j] = sum[k](a[i,k] * b[k,j])\nda = grad(c, a, dc)");
  EXPECT_EQ(cost.flops, 2 * 3 * 5 * 7);
  EXPECT_EQ(cost.bytes, 4 * (35 + 15 + 21));
}

TEST(FormulaCost, CountsEachOperationOnDataOnce) {
  EXPECT_EQ(vector_flops("x[i]"), 0);
  EXPECT_EQ(vector_flops("max(x[i], 0)"), 10);
  EXPECT_EQ(vector_flops("s * x[i] + exp(x[i])"), 30);
  EXPECT_EQ(vector_flops("max(x[i], s, 0)"), 20);
}

TEST(FormulaCost, LeavesOutConstantsIndexArithmeticAndRoundingMarks) {
  EXPECT_EQ(vector_flops("x[i] * sqrt(2 / n)"), 10);
  EXPECT_EQ(vector_flops("x[(ids[i] + 2 * i) % 10] * (i + 1)"), 10);
  EXPECT_EQ(vector_flops("rounded(f16, x[i])"), 0);
  EXPECT_EQ(cost_over("x = f32[10] -> q = i8[10]; y = f32[10]", "q[i] = x[i]\ny[i] = q[i]").flops, 0);
}

TEST(FormulaCost, CountsOneOperationForThoseThatAreRewrittenAsSeveral) {
  EXPECT_EQ(vector_flops("cdiv(ids[i], 2)"), 10);
  EXPECT_EQ(vector_flops("x[i] // 2"), 10);
}

TEST(FormulaCost, CountsAReductionOnceHoweverOftenItIsRead) {
  const char* tensors = "x = bf16[4, 8]; w = bf16[8] -> y = bf16[4, 8]";
  const Cost apart = cost_over(tensors, "ms[i] = sum[j](x[i,j]^2) / 8\ny[i,j] = x[i,j] * w[j] * ms[i]");
  EXPECT_EQ(apart.flops, 2 * 32 + 4 + 2 * 32);
  EXPECT_EQ(apart.bytes, 2 * (32 + 8 + 32));
  EXPECT_EQ(cost_over(tensors, "y[i,j] = x[i,j] / sum[k](x[i,k])").flops, 32 + 32);
}

TEST(FormulaCost, CountsOnlyLiveTerms) {
  EXPECT_EQ(vector_flops("sum[j:10 if j <= i](x[i - j])"), 55);
  EXPECT_EQ(vector_flops("sum[j if abs(i - j) <= 1](2 * x[j])"), 2 * 28);
  EXPECT_EQ(vector_flops("where(i < 3, 2 * x[i] + 1, -x[i])"), 3 * 2 + 7);
  EXPECT_EQ(vector_flops("where(i < 3, sum[j](x[j] * x[i]), 0)"), 3 * 10 * 2);
}

TEST(FormulaCost, OfCausalAttention) {
  constexpr double kAll = 100 * 100;
  constexpr double kLive = 100 * 101 / 2.0;
  const double scores = 2 * kAll * 8;
  const double output = 2 * kAll * 8 + kAll + 100 * 8;
  EXPECT_EQ(cost_over(kAttentionTensors, kAttention).flops, scores + kLive + 2 * kLive + output);
}

TEST(FormulaCost, IsExactForALongCausalMask) {
  const Cost cost = cost_over("x = f32[2^15] -> y = f32[2^15]", "y[i] = sum[j:2^15 if j <= i](x[i - j])");
  EXPECT_EQ(cost.flops, 0x1p15 * (0x1p15 + 1) / 2);
  EXPECT_FALSE(cost.estimated);
}

TEST(FormulaCost, TakesTheDearerBranchOrEveryTermWhereDataDecides) {
  EXPECT_EQ(vector_flops("where(x[i] > 0, -x[i], exp(x[i]) - 1)"), 10 + 20);
  const Cost cost = cost_over("x = f32[10] -> y = f32[]", "y = sum[j if x[j] > 0](x[j])");
  EXPECT_EQ(cost.flops, 10);
  EXPECT_TRUE(cost.flops_follow_data);
}

TEST(FormulaCost, SaysWhenAConditionCouldNotBeCounted) {
  EXPECT_TRUE(cost_over("x = f32[10] -> y = f32[]", "y = sum[j if sin(j) > 0](x[j])").estimated);
}

TEST(FormulaCost, ReadsEachInputOnceAndOnlyAsFarAsItIsReached) {
  EXPECT_EQ(cost_over("x = f32[10] -> y = f32[8]", "y[i] = sum[k:3](x[i + k])").bytes, 40 + 32);
  EXPECT_EQ(cost_over("table = f16[1000, 8]; ids = i32[3] -> y = f16[3, 8]", "y[i,j] = table[ids[i], j]").bytes,
            48 + 12 + 48);
}

TEST(FormulaCost, MovesATensorThatIsUpdatedInPlaceTwice) {
  EXPECT_EQ(cost_over("w = f64[10] -> w = f64[10]", "w[i] = 2 * w[i]").bytes, 160);
}

TEST(FormulaCost, CountsBlocksAtTheirStoredSize) {
  EXPECT_EQ(cost_over("w = q4_0[2, 64]; x = f32[64] -> y = f32[2]", "y[i] = sum[k](w[i,k] * x[k])").bytes,
            4 * 18 + 256 + 8);
}

}  // namespace
}  // namespace kgauge
