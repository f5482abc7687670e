#include "formula/cost.h"
#include "formula/formulas.h"

namespace kgauge {
namespace {

std::optional<Cost> cost_with(const std::string& signature, const std::string& text,
                              const std::map<std::string, std::vector<double>>& data) {
  const Formula formula = formula_over(signature, text);
  EXPECT_TRUE(cost_of(formula).bytes_follow_data) << text;
  return cost_on(formula, [&](int id) { return data.at(formula.tensors[id].name); });
}

TEST(CostOnData, CountsRaggedRowsHoweverTheLengthIsWritten) {
  for (const char* text : {"y[r] = sum[j if j < len[r]](x[r,j])", "y[r] = sum[j](where(j < len[r], x[r,j], 0))",
                           "y[r] = sum[j](where(j >= len[r], 0, x[r,j]))", "y[r] = sum[j](x[r,j] * (j < len[r]))",
                           "last[r] = len[r] - 1\ny[r] = max[j if j <= last[r]](x[r,j])",
                           "z[r,j] = 2 * x[r,j]\ny[r] = sum[j if j < len[r]](z[r,j])"}) {
    const auto cost = cost_with("x = f32[3, 100]; len = i32[3] -> y = f32[3]", text, {{"len", {10, 0, 30}}});
    EXPECT_EQ(cost.value().bytes, 4 * (40 + 3 + 3)) << text;
    EXPECT_FALSE(cost->flops_follow_data || cost->bytes_follow_data);
  }
}

TEST(CostOnData, CountsOnlyTheTermsThatAreLeft) {
  const char* tensors = "x = f32[100]; starts = i32[3] -> y = f32[2]";
  const Cost cost =
      cost_with(tensors, "y[r] = sum[j if j >= starts[r + 0] and j < starts[r + 1]](x[j]^2)", {{"starts", {5, 15, 45}}})
          .value();
  EXPECT_EQ(cost.flops, 2 * 40);
  EXPECT_EQ(cost.bytes, 4 * (40 + 3 + 2));
}

TEST(CostOnData, CountsTheSegmentsThatOffsetsCoverAndTheRowsThatAScatterReaches) {
  const Cost cost = cost_with("x = f32[100]; p = i32[3] -> y = f32[2]", "y[r] = sum[k if p[r] <= k < p[r + 1]](x[k]^2)",
                              {{"p", {5, 15, 45}}})
                        .value();
  EXPECT_EQ(cost.flops, 2 * 40);
  EXPECT_EQ(cost.bytes, 4 * (40 + 3 + 2));
  const char* scatter = "y[ids[i], j] += x[i,j]";
  EXPECT_EQ(
      cost_with("x = f32[3, 8]; ids = i32[3] -> y += f32[1000, 8]", scatter, {{"ids", {7, 999, 7}}}).value().bytes,
      4 * (24 + 3 + 16));
  EXPECT_EQ(cost_of(formula_over("x = f32[3, 8]; ids = i32[3] -> y = f32[1000, 8]", scatter)).bytes,
            4 * (24 + 3 + 8000));
}

TEST(CostOnData, ReadsARowThatIsNamedTwiceOnce) {
  const auto cost = cost_with("table = f16[1000, 8]; ids = i32[4] -> y = f16[4, 8]", "y[i,j] = table[ids[i], j]",
                              {{"ids", {7, 999, 7, 7}}});
  EXPECT_EQ(cost.value().bytes, 2 * 16 + 16 + 64);
}

// Two sequences of 20 and 40 tokens, in pages of 16, with four query heads on two.
TEST(CostOnData, FollowsAPageTableThroughAttention) {
  const char* tensors =
      "q = f16[2, 4, 8]; k = f16[50, 16, 2, 8]; v = f16[50, 16, 2, 8]; pages = i32[2, 4]; len = i32[2] -> o = f16[2, "
      "4, 8]";
  const std::string score = "sum[d](q[b,h,d] * k[pages[b, t // 16], t % 16, h // 2, d])";
  const std::string value = "v[pages[b, t // 16], t % 16, h // 2, d]";
  const std::string by_conditions = "s[b,h,t:64] = " + score + "\nm[b,h] = max[t if t < len[b]](s[b,h,t])\n" +
                                    "l[b,h] = sum[t if t < len[b]](exp(s[b,h,t] - m[b,h]))\n" +
                                    "o[b,h,d] = sum[t if t < len[b]](exp(s[b,h,t] - m[b,h]) * " + value + ") / l[b,h]";
  const std::string by_mask = "s[b,h,t:64] = where(t < len[b], " + score + ", -inf)\nm[b,h] = max[t](s[b,h,t])\n" +
                              "p[b,h,t] = exp(s[b,h,t] - m[b,h])\nl[b,h] = sum[t](p[b,h,t])\n" +
                              "o[b,h,d] = sum[t](p[b,h,t] * " + value + ") / l[b,h]";
  for (const std::string& text : {by_conditions, by_mask}) {
    const Cost cost = cost_with(tensors, text, {{"len", {20, 40}}, {"pages", {9, 3, -1, -1, 4, 0, 49, -1}}}).value();
    EXPECT_EQ(cost.bytes, 2 * 128 + 2 * 60 * 32 + 4 * 5 + 4 * 2) << text;
    EXPECT_NEAR(cost.flops, 4 * 60 * 4 * 8, 4 * 60 * 23);
    EXPECT_LT(cost.flops, 0.52 * cost_of(formula_over(tensors, text)).flops);
  }
}

TEST(CostOnData, LeavesAChoiceForEachElementAlone) {
  const char* tensors = "x = f32[8]; m = bool[8] -> y = f32[8]";
  for (const char* text : {"y[i] = where(m[i], x[i], 0)", "y[i] = where(x[i] > 0, x[i], 0)"})
    EXPECT_FALSE(cost_of(formula_over(tensors, text)).bytes_follow_data) << text;
}

TEST(CostOnData, GivesUpOnWhatOnlyTheReferenceKnowsAndOnHugeSpaces) {
  EXPECT_FALSE(cost_with("x = f32[8] -> y = f32[]", "m = sum[j](x[j]) / 8\ny = sum[j if x[j] > m](x[j])",
                         {{"x", std::vector<double>(8)}}));
  EXPECT_FALSE(cost_with("g = f32[2^16]; ids = i32[2^16] -> y = f32[2^16]", "y[v] = sum[i if ids[i] == v](g[i])",
                         {{"ids", std::vector<double>(1 << 16)}}));
}

}  // namespace
}  // namespace kgauge
