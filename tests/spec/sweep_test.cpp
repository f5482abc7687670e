#include "spec/spec_fixture.h"

namespace kgauge {
namespace {

using SpecAxes = SpecFixture;

TEST_F(SpecAxes, SweepTheProductInTheWrittenOrderWithTheLastFastest) {
  EXPECT_EQ(points("[axes]\nz = [1, 2]\nfixed = 7\na = [3, 4]" + kCpuKernel),
            "z=1,fixed=7,a=3 z=1,fixed=7,a=4 z=2,fixed=7,a=3 z=2,fixed=7,a=4");
}

TEST_F(SpecAxes, HoldIntegersFloatsDtypesAndExpressions) {
  const Scope expected{{"n", int64_t{1024}}, {"eps", 0.5}, {"T", DType::BF16}, {"big", int64_t{1} << 20}, {"on", true}};
  EXPECT_EQ(first("[axes]\nn = 1_024\neps = 0.5\nT = 'bf16'\nbig = '2^20'\non = true" + kCpuKernel).axes, expected);
}

TEST_F(SpecAxes, CountOtherSpellingsOfOneValueOnce) {
  EXPECT_EQ(points("axes = { T = ['f16', 'Float16', 'FP16', 'half'], n = [16, '2^4', 0x10] }" + kCpuKernel),
            "T=f16,n=16");
}

TEST_F(SpecAxes, MoveTogetherInAGroup) {
  EXPECT_EQ(points("[axes]\n'M, N' = [[1, 2], [3, 4]]\nK = [5, 6]" + kCpuKernel),
            "M=1,N=2,K=5 M=1,N=2,K=6 M=3,N=4,K=5 M=3,N=4,K=6");
  EXPECT_EQ(points("[axes]\n'M,T' = [1, 'f16']" + kCpuKernel), "M=1,T=f16");
}

TEST_F(SpecAxes, RunThroughARangeWithBothEnds) {
  EXPECT_EQ(points("axes.n = { from = -1, to = 1 }" + kCpuKernel), "n=-1 n=0 n=1");
  EXPECT_EQ(points("axes.n = { from = 32, to = 100, step = 32 }" + kCpuKernel), "n=32 n=64 n=96");
  EXPECT_EQ(points("axes.n = { from = 3, to = '3 * 2^2', factor = 2 }" + kCpuKernel), "n=3 n=6 n=12");
  EXPECT_EQ(points("axes.n = { from = 0x4000000000000000, to = 0x7fffffffffffffff, factor = 2 }" + kCpuKernel),
            "n=4611686018427387904");
}

TEST_F(SpecAxes, RefuseARangeThatDoesNotEnd) {
  EXPECT_TRUE(refuses("axes.n = { from = 0, to = 8, factor = 2 } #!" + kCpuKernel, "does not rise", "above 0"));
  EXPECT_TRUE(refuses("axes.n = { from = 1, to = 8, step = 0 } #!" + kCpuKernel, "does not rise", "1 or more"));
  EXPECT_TRUE(refuses("axes.n = { from = 1, to = '2^40' } #!" + kCpuKernel, "more than 100000", "larger `step`"));
  EXPECT_TRUE(refuses("axes.n = { from = 1, to = 8, setp = 2 } #!" + kCpuKernel, "'setp'", "'step'"));
}

TEST_F(SpecAxes, AreNeverMacros) {
  EXPECT_TRUE(first(kVectors + kCpuKernel).implementation.codes.at(0).defines.empty());
}

TEST_F(SpecAxes, RefuseWhatIsNotAPlainValue) {
  EXPECT_TRUE(refuses("[axes]\nT = [\n'f32',\n'f166', #!\n]" + kCpuKernel, "holds 'f166'", "did you mean 'f16'?"));
  EXPECT_TRUE(refuses("[axes]\nn = 4\nm = '2 * n' #!" + kCpuKernel, "uses the name 'n'", "[let]"));
  EXPECT_TRUE(refuses("[axes]\nn = [] #!" + kCpuKernel, "empty list", "at least one value"));
  EXPECT_TRUE(refuses("[axes]\nn = [[1, 2]] #!" + kCpuKernel, "a list or a table", "\"M,N\" ="));
  EXPECT_TRUE(refuses("[axes]\nn = '8, 16' #!" + kCpuKernel, "found ','", "as a list"));
  EXPECT_TRUE(refuses("[axes]\nn = '4k' #!" + kCpuKernel, "'4k' is not a number", "4096"));
  EXPECT_TRUE(refuses("[axes]\n'M,N' = [[1, 2],\n[3]] #!" + kCpuKernel, "this row has 1", "one for each name"));
}

TEST_F(SpecAxes, RefuseBadAndRepeatedNames) {
  EXPECT_TRUE(refuses("[axes]\nhead-dim = 4 #!" + kCpuKernel, "'head-dim' cannot be used", "letters, digits and _"));
  EXPECT_TRUE(refuses("[axes]\n'M,M' = [1, 2] #!" + kCpuKernel, "'M' cannot be used", "each name once"));
  EXPECT_TRUE(refuses("[axes]\n'M,N' = [1, 2]\nN = 3 #!" + kCpuKernel, "'N' is already", "another name"));
  EXPECT_TRUE(refuses(kVectors + "[let]\nn = 3 #!" + kCpuKernel, "'n' is already", "another name"));
  EXPECT_TRUE(refuses(kVectors + kCpuKernel + "params = { n = 3 } #!", "'n' is already", "another name"));
  EXPECT_TRUE(refuses(kCpuKernel + "params = { B = 1 }\ndefines = { B = 2 } #!", "'B' is already", "another name"));
}

using SpecLet = SpecFixture;

TEST_F(SpecLet, DerivesFromAxesEarlierValuesAndTheDeviceAndStaysOutOfTheId) {
  const Case c = first(
      "axes = { n = 10 }\n[let]\nh = 'n // 4'\nb = 'h * device.units + device.threads_per_unit'\nU = 'f16'\n"
      "[inputs]\nx = 'U[h, b]'" +
      kCpuKernel);
  EXPECT_EQ(tensors_of(c).at(0).shape, (Shape{2, 72}));
  EXPECT_EQ(tensors_of(c).at(0).dtype, DType::F16);
  EXPECT_EQ(c.id, "s/k/n=10");
}

TEST_F(SpecLet, RefusesLaterNamesListsAndGroups) {
  EXPECT_TRUE(refuses("[let]\na = 'b' #!\nb = 1" + kCpuKernel, "unknown name 'b'", "use one of"));
  EXPECT_TRUE(refuses("[let]\na = [1, 2] #!" + kCpuKernel, "a number or an expression", "remove the brackets"));
  EXPECT_TRUE(refuses("[let]\n'a,b' = 1 #!" + kCpuKernel, "cannot name a [let] value", "a key of its own"));
}

using SpecCheck = SpecFixture;

TEST_F(SpecCheck, ReplacesTheAxesThatItNamesAndSweepsTheOthersAgain) {
  EXPECT_EQ(points("axes = { n = [64, 128], T = ['f16', 'f32'] }\ncheck = { n = 3 }" + kCpuKernel),
            "n=64,T=f16 n=64,T=f32 n=128,T=f16 n=128,T=f32 (n=3,T=f16) (n=3,T=f32)");
}

TEST_F(SpecCheck, DoesNotRepeatATimedShape) {
  EXPECT_EQ(points("axes = { n = 64 }\ncheck = { n = [64, 3] }" + kCpuKernel), "n=64 (n=3)");
}

TEST_F(SpecCheck, MayPartAGroupOrFormOne) {
  EXPECT_EQ(points("axes = { 'M,N' = [[1, 5], [2, 5]] }\ncheck = { M = 9 }" + kCpuKernel), "M=1,N=5 M=2,N=5 (M=9,N=5)");
  EXPECT_EQ(points("axes = { M = 1, N = 2 }\ncheck = { 'N,M' = [[3, 4], [5, 6]] }" + kCpuKernel),
            "M=1,N=2 (M=4,N=3) (M=6,N=5)");
}

TEST_F(SpecCheck, RefusesANameThatIsNoAxis) {
  EXPECT_TRUE(refuses("axes = { rows = 4 }\n[check]\nrow = 3 #!" + kCpuKernel, "not an axis", "did you mean 'rows'?"));
}

TEST_F(SpecCheck, RefusesAnAxisThatItNamesTwice) {
  EXPECT_TRUE(
      refuses("axes = { M = 1, N = 2 }\n[check]\n'M,N' = [3, 4]\nN = 5 #!" + kCpuKernel, "'N' twice", "keep one"));
}

using SpecVariants = SpecFixture;

TEST_F(SpecVariants, SweepWithinEachPointOfTheAxes) {
  EXPECT_EQ(points("axes = { n = [1, 2] }" + kCpuKernel + "params = { B = [3, 4] }\ndefines = { U = 5 }"),
            "n=1,B=3,U=5 n=1,B=4,U=5 n=2,B=3,U=5 n=2,B=4,U=5");
}

TEST_F(SpecVariants, OnlyDefinesBecomeMacros) {
  const Case c = first("axes = { T = 'f32' }" + kCpuKernel +
                       "params = { B = 3 }\n"
                       "defines = { N = '{B}', ON = true, S = 2.0, E = '{T}', NAME = '{T.name}', W = 'half', "
                       "INIT = '{0, 1}' }");
  const std::vector<std::pair<std::string, std::string>> expected{
      {"N", "3"}, {"ON", "1"}, {"S", "2.0"}, {"E", "float"}, {"NAME", "f32"}, {"W", "half"}, {"INIT", "{0, 1}"}};
  EXPECT_EQ(c.implementation.codes.at(0).defines, expected);
}

TEST_F(SpecVariants, ThatComeToTheSameValueRunOnce) {
  EXPECT_EQ(points("axes = { T = ['f16', 'f32'] }" + kCpuKernel + "params = { A = ['{T}', 'f32'] }"),
            "T=f16,A=f16 T=f16,A=f32 T=f32,A=f32");
}

using SpecWhere = SpecFixture;

TEST_F(SpecWhere, SkipsACaseAndSaysWhetherItWasACheckShape) {
  const std::vector<Case> all =
      cases("axes = { n = [8, 9] }\ncheck = { n = 3 }" + kCpuKernel + "params = { B = 4 }\nwhere = 'n % B == 0'");
  ASSERT_EQ(all.size(), 3U);
  EXPECT_EQ(skip_reason(all[0]), "");
  EXPECT_EQ(skip_reason(all[1]), "excluded by where = \"n % B == 0\"");
  EXPECT_EQ(skip_reason(all[2]), "[check] shape excluded by where = \"n % B == 0\"");
}

TEST_F(SpecWhere, ComparesDtypesAndWords) {
  const std::vector<Case> all = cases("axes = { T = ['f16', 'f32'] }" + kCpuKernel +
                                      "params = { M = ['fast', 'slow'] }\nwhere = \"T == half and M != 'slow'\"");
  std::string runs;
  for (const Case& c : all) runs += skip_reason(c).empty() ? 'y' : 'n';
  EXPECT_EQ(runs, "ynnn");
}

TEST_F(SpecWhere, ShieldsAShapeThatCouldNotBeMade) {
  const std::string spec = "axes = { n = 9 }\n[inputs]\nx = 'f32[n / 2]' #!" + kCpuKernel;
  EXPECT_NE(skip_reason(first(spec + "where = 'n % 2 == 0'")), "");
  EXPECT_TRUE(refuses(spec, "4.5", "cdiv"));
}

TEST_F(SpecWhere, RefusesWhatIsNoCondition) {
  EXPECT_TRUE(refuses(kVectors + kCpuKernel + "where = 'n = 8' #!", "found '='", "correct the expression"));
  EXPECT_TRUE(refuses(kVectors + kCpuKernel + "where = 'N > 1' #!", "unknown name 'N'", "did you mean 'n'?"));
}

class AxisOption : public SpecFixture {
 protected:
  [[nodiscard]] std::string with(const std::string& option) const {
    Spec spec = parse("axes = { 'M,N' = [[1, 2], [3, 2]], T = 'f32' }" + kCpuKernel + "params = { B = 5 }");
    return override_axis(spec, parse_axis_option(option)) ? points_of(spec) : "unknown";
  }
  [[nodiscard]] std::string error(const std::string& option) const {
    return error_of([&] { return with(option); });
  }
};

TEST_F(AxisOption, ReplacesAnAxisAGroupOrAParam) {
  EXPECT_EQ(with("M=7, 2^3"), "M=7,N=2,T=f32,B=5 M=8,N=2,T=f32,B=5");
  EXPECT_EQ(with("M,T=7,HALF,8,bf16"), "M=7,N=2,T=f16,B=5 M=8,N=2,T=bf16,B=5");
  EXPECT_EQ(with("B=2x2"), "M=1,N=2,T=f32,B=2x2 M=3,N=2,T=f32,B=2x2");
  EXPECT_EQ(with("K=1"), "unknown");
}

TEST_F(AxisOption, MakesAParamOfAKernelsOwnValue) {
  Spec spec = parse("axes.n = 8" + kCpuKernel + "let = { tile = 'n / 2', tiles = 'n / tile' }");
  EXPECT_FALSE(override_derived(spec, parse_axis_option("tile,n=1,2")));
  EXPECT_TRUE(override_derived(spec, parse_axis_option("tile=1,2")));
  EXPECT_EQ(points_of(spec), "n=8,tile=1 n=8,tile=2");
  EXPECT_EQ(spec.kernels[0].item.find("let")->entries().size(), 1);
}

TEST_F(AxisOption, ErrorsStartWithTheOption) {
  EXPECT_EQ(error("M"), "--axis M: there is no '='; write --axis n=512,1024");
  EXPECT_EQ(error("M=1,"), "--axis M=1,: a value is missing; write --axis n=512,1024");
  EXPECT_TRUE(error("M,N=1,2,3").starts_with("--axis M,N=1,2,3: `M,N` names 2 values, and this row has 1;"));
  EXPECT_TRUE(error("T=f33").starts_with("--axis T=f33: axis `T` holds 'f33'"));
  EXPECT_TRUE(error("M=4k").starts_with("--axis M=4k: '4k' is not a number;"));
}

}  // namespace
}  // namespace kgauge
