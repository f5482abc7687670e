#include "formula/plan.h"

#include "formula/emit.h"
#include "formula/formulas.h"

namespace kgauge {
namespace {

// Each stage as "target[indices]", and for a matrix product " = batch|rows|columns".
Strings stages_of(const std::string& signature, const std::string& text) {
  const Plan plan = plan_stages(formula_over(signature, text));
  const auto names = [&](const std::vector<int>& ids) { return index_names(plan.formula, ids); };
  Strings all;
  for (const Stage& stage : plan.stages) {
    all.push_back(fmt::format("{}[{}]", plan.formula.tensors.at(stage.target).name, names(stage.indices)));
    if (const auto& product = stage.contraction)
      all.back() += fmt::format(" = {}|{}|{}", names(product->batch), names(product->rows), names(product->columns));
  }
  return all;
}

bool is_contraction(const std::string& type, const std::string& value, int columns = 8) {
  const std::string signature =
      fmt::format("a = {0}[8, 8]; b = {0}[8, {1}]; w = {0}[8] -> c = f32[8, {1}]", type, columns);
  return plan_stages(formula_over(signature, "c[i,j] = " + value)).stages.at(0).contraction.has_value();
}

TEST(FormulaStages, GiveEachInnerReductionItsOwn) {
  const char* tensors = "x = f32[4, 6] -> y = f32[4, 6]";
  EXPECT_EQ(stages_of(tensors, "y[i,j] = 2 * x[i,j]"), (Strings{"y[ij]"}));
  EXPECT_EQ(stages_of(tensors, "y[i,j] = x[i,j] / sum[k](exp(x[i,k] - max[l](x[i,l])))"),
            (Strings{"max[i]", "sum[i]", "y[ij]"}));
  EXPECT_EQ(stages_of(tensors, "y[i,j] = sum[k](x[i,k])"), (Strings{"sum[i]", "y[ij]"}));
}

TEST(FormulaStages, KeepAReductionUnderTheConditionThatGuardsItsSubscripts) {
  const char* tensors = "x = f32[4, 6] -> y = f32[4]";
  EXPECT_EQ(stages_of(tensors, "y[i] = where(i > 0, sum[k](x[i - 1, k]), 0)"), (Strings{"y[i]"}));
  EXPECT_EQ(stages_of(tensors, "y[i] = sum[j:4 if j > 0](max[k](x[j - 1, k]) * i)"), (Strings{"y[i]"}));
  EXPECT_EQ(stages_of(tensors, "y[i] = where(i > 0, sum[k](x[i, k]), 0)"), (Strings{"sum[i]", "y[i]"}));
}

TEST(FormulaStages, FindTheBatchRowsAndColumnsOfAProduct) {
  EXPECT_EQ(
      stages_of("a = f32[2, 4, 5]; w = f32[2, 6, 5] -> c = f32[2, 4, 6]", "c[b,i,j] = sum[k](a[b,i,k] * w[b,j,k])"),
      (Strings{"c[bij] = b|i|j"}));
  EXPECT_EQ(stages_of(kAttentionTensors, kAttention),
            (Strings{"s[ij] = |i|j", "m[i]", "p[ij]", "sum[id] = |i|d", "sum[i]", "o[id]"}));
}

TEST(FormulaStages, MakeAProductOfScaledAndMappedFactors) {
  EXPECT_TRUE(is_contraction("f32", "sum[k](2 * a[i,k] * b[k,j] / w[k])"));
  EXPECT_TRUE(is_contraction("f32", "sum[k](exp(a[i,k]) * (b[k,j] - w[k]))"));
}

TEST(FormulaStages, MakeNoProductOfOtherReductionsOrOfThinMatrices) {
  EXPECT_FALSE(is_contraction("f32", "max[k](a[i,k] * b[k,j])"));
  EXPECT_FALSE(is_contraction("f32", "sum[k](abs(a[i,k] - b[k,j]))"));
  EXPECT_FALSE(is_contraction("f32", "sum[k if k <= i](a[i,k] * b[k,j])"));
  EXPECT_FALSE(is_contraction("f32", "sum[k](a[i,k] * b[k,j])", 3));
}

TEST(FormulaStages, MakeAProductOfIntegersOnlyIfDoublesSumItExactly) {
  EXPECT_TRUE(is_contraction("i16", "sum[k](a[i,k] * b[k,j])"));
  EXPECT_FALSE(is_contraction("i32", "sum[k](a[i,k] * b[k,j])"));
  EXPECT_FALSE(is_contraction("i16", "sum[k](a[i,k] * b[k,j] * w[k])"));
}

TEST(FormulaStages, CompileOnceForEveryShape) {
  const auto source = [](const char* signature) {
    return emit_source(plan_stages(formula_over(signature, "y[i] = sum[j](x[i,j]) / n")));
  };
  EXPECT_TRUE(source("x = f32[4, 6] -> y = f32[4]") == source("x = f32[90, 70] -> y = f32[90]"));
  EXPECT_FALSE(source("x = f32[4, 6] -> y = f32[4]") == source("x = f16[4, 6] -> y = f32[4]"));
}

TEST(FormulaTiles, AreNotUsedWithinTheBudget) {
  const Plan plan = plan_stages(formula_over(kAttentionTensors, kAttention));
  Tile tile = first_tile(plan, 1e6);
  EXPECT_TRUE(tile.empty());
  EXPECT_FALSE(next_tile(plan, {}, tile));
}

TEST(FormulaTiles, CutAttentionAlongItsQueriesOnly) {
  const Plan plan = plan_stages(formula_over(kAttentionTensors, kAttention));
  const Tile tile = first_tile(plan, 3000);
  EXPECT_TRUE(tile == (Tile{{"i", {0, 13}}}));
  EXPECT_TRUE(stored_windows(plan, tile, plan.stages.front()) == (std::vector<Window>{{0, 13}, {0, 100}}));
  EXPECT_TRUE(stored_windows(plan, tile, plan.stages.back()) == (std::vector<Window>{{0, 100}, {0, 8}}));
}

TEST(FormulaTiles, CoverEveryElementOnceWithinTheBudget) {
  const Plan plan = plan_stages(formula_over("x = f32[7, 11] -> y = f32[7, 11]", "t[i,j] = x[i,j]\ny[i,j] = t[i,j]"));
  for (const int budget : {1, 3, 10, 11, 30, 76}) {
    const Tile first = first_tile(plan, budget);
    Tile tile = first;
    std::vector<int> visits(7 * 11);
    do {
      const std::vector<Window> part = stored_windows(plan, tile, plan.stages.at(0));
      EXPECT_LE(part[0].count * part[1].count, budget);
      for (int64_t i = part[0].start; i < part[0].start + part[0].count; ++i) {
        for (int64_t j = part[1].start; j < part[1].start + part[1].count; ++j) ++visits.at(i * 11 + j);
      }
    } while (next_tile(plan, first, tile));
    EXPECT_EQ(visits, std::vector<int>(7 * 11, 1)) << budget;
  }
}

TEST(FormulaTiles, NeverCutAnIndexAlongWhichAnotherPartIsRead) {
  for (const std::string value : {"t[j,i]", "t[(i + 1) % 8, 7 - j]", "t[i,j] / sum[k,l](t[k,l])"}) {
    const Plan plan = plan_stages(formula_over("x = f32[8, 8] -> y = f32[8, 8]", "t[i,j] = x[i,j]\ny[i,j] = " + value));
    EXPECT_TRUE(first_tile(plan, 1).empty()) << value;
  }
}

}  // namespace
}  // namespace kgauge
