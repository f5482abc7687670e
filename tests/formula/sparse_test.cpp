#include "formula/sparse.h"

#include "formula/formulas.h"

namespace kgauge {
namespace {

constexpr const char* kSparseTensors = "a = f32[4, 64]; b = f32[4, 64]; w = f32[64]; ids = i32[4, 64] -> y = f32[4]";

// Each mask as "tensor dims=rest", with the bits of the dimensions from the last to the first.
Strings masks_of(const std::string& text, const std::string& fixed = "") {
  const Formula formula = formula_over(kSparseTensors, text);
  const auto may_hold = [&](int tensor, double) { return formula.tensors.at(tensor).name != fixed; };
  Strings all;
  for (const SparseMask& mask : masks_for(formula, formula.statements.back().value, may_hold)) {
    constexpr std::array kPeaks{"", "high", "low", "far"};
    all.push_back(fmt::format(
        "{} {:b}={}", formula.tensors.at(mask.tensor).name, mask.dims,
        mask.peak == SparseMask::Peak::None ? fmt::to_string(mask.rest) : kPeaks.at(static_cast<size_t>(mask.peak))));
  }
  return all;
}

TEST(SparseMasks, RunAlongTheSummedDimensions) {
  EXPECT_EQ(masks_of("y[i] = sum[j](a[i,j]^2 / 2)"), (Strings{"a 10=0"}));
  EXPECT_EQ(masks_of("y[i] = sum[k,j](abs(a[k,j]))"), (Strings{"a 11=0"}));
}

TEST(SparseMasks, ThinTheLargerFactorOfAProductIfItsFillAllows) {
  EXPECT_EQ(masks_of("y[i] = sum[j](w[j] * a[i,j])"), (Strings{"a 10=0"}));
  EXPECT_EQ(masks_of("y[i] = sum[j](w[j] * a[i,j])", "a"), (Strings{"w 1=0"}));
}

TEST(SparseMasks, ThinBothSidesOfADifference) {
  EXPECT_EQ(masks_of("y[i] = sum[j]((a[i,j] - b[i,j])^2)"), (Strings{"a 10=0", "b 10=0"}));
}

TEST(SparseMasks, SinkTheArgumentOfAnExponentialUnlessAZeroWillDo) {
  EXPECT_EQ(masks_of("y[i] = sum[j](exp(a[i,j] - max[k](a[i,k])))"), (Strings{"a 10=-60"}));
  EXPECT_EQ(masks_of("y[i] = sum[j](exp(a[i,j]) * w[j])"), (Strings{"w 1=0"}));
}

TEST(SparseMasks, ReachThroughIntermediates) {
  EXPECT_EQ(masks_of("t[j,i] = 2 * a[i,j]\ny[i] = sum[k](t[k,i])"), (Strings{"a 10=0"}));
}

TEST(SparseMasks, AreNotMadeWhereTheyWouldShowNothing) {
  for (const std::string value : {"sum[j](ids[i,j])", "min[j](abs(a[i,j]))", "sum[j](cos(a[i,j]))"})
    EXPECT_EQ(masks_of("y[i] = " + value), Strings{}) << value;
}

TEST(SparseMasks, PeakOnTheSideThatWins) {
  EXPECT_EQ(masks_of("y[i] = max[j](a[i,j] + w[j])"), (Strings{"a 10=high"}));
  EXPECT_EQ(masks_of("y[i] = min[j](ids[i,j])"), (Strings{"ids 10=low"}));
  EXPECT_EQ(masks_of("y[i] = max[j](w[j] - a[i,j])"), (Strings{"a 10=low"}));
  EXPECT_EQ(masks_of("y[i] = max[k](max[j](abs(a[k,j])))"), (Strings{"a 11=far"}));
}

TEST(SparseMasks, AreFoundInALongChainThatDoublesAtEachLink) {
  std::string text = "t0[j] = w[j]\n";
  for (int i = 0; i < 60; ++i) text += fmt::format("t{0}[j] = t{1}[j] + t{1}[j]\n", i + 1, i);
  EXPECT_EQ(masks_of(text + "y[i] = sum[j](t60[j])"), (Strings{"w 1=0"}));
}

}  // namespace
}  // namespace kgauge
