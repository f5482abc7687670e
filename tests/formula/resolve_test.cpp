#include "formula/formulas.h"
#include "support/errors.h"

namespace kgauge {
namespace {

constexpr const char* kResolveTensors =
    "x = f32[4]; a = f16[4, 6]; b = f16[6, 5]; ids = i32[4]; s = f32[] -> y = f32[4]";

Formula resolved(const std::string& text) { return formula_over(kResolveTensors, text); }

// "i:4 j:6", in the order in which the indices are introduced.
std::string ranges_in(const std::string& text) {
  Strings all;
  for (const FormulaIndex& index : resolved(text).indices)
    all.push_back(fmt::format("{}:{}", index.name, index.extent));
  return join(all, " ");
}

Number number_of(const std::string& value) { return resolved("y[i] = " + value).statements.at(0).value.number; }

// The message must be "s.toml:line: ..cause..; ..fix..".
testing::AssertionResult is_refused(const std::string& text, const std::string& cause, const std::string& fix,
                                    int line = 10, const std::string& tensors = kResolveTensors) {
  const std::string message = error_of([&] { formula_over(tensors, text); });
  if (message.starts_with(fmt::format("s.toml:{}: ", line)) &&
      message.find(fix, message.find("; ", message.find(cause))) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << message;
}

TEST(ResolveFormula, TakesARangeFromTheTensorsWhereTheIndexStandsBare) {
  EXPECT_EQ(ranges_in("y[i] = sum[j, k](a[i,j] * b[j,k])"), "i:4 j:6 k:5");
  EXPECT_EQ(ranges_in("y[i] = sum[j](a[i,j] * x[j // 2])"), "i:4 j:6");
  EXPECT_EQ(ranges_in("y[i] = sum[j](b[ids[i], j])"), "i:4 j:5");
}

TEST(ResolveFormula, TakesAGivenRangeOverThatOfTheTensors) {
  EXPECT_EQ(ranges_in("y[i] = sum[k:n - 1](a[i, k] * b[i + k, 0])"), "i:4 k:3");
}

TEST(ResolveFormula, LetsAWhereOnIndicesGuardAShorterTensor) {
  EXPECT_EQ(ranges_in("y[i] = sum[j](a[i,j] * where(j < 4, x[j], 0))"), "i:4 j:6");
  EXPECT_TRUE(is_refused("y[i] = sum[j](a[i,j] * where(s > 0, x[j], 0))", "do not match", "correct a shape"));
}

TEST(ResolveFormula, GivesAnIntermediateTheShapeOfItsIndices) {
  const Formula formula = resolved("t[j,i] = a[i,j]\ntotal = sum[j,i](t[j,i])\ny[i] = total");
  const FormulaTensor& t = formula.tensors.at(formula.statements.at(0).target);
  EXPECT_EQ(t.role, FormulaTensor::Role::Intermediate);
  EXPECT_EQ(t.shape, (Shape{6, 4}));
  EXPECT_EQ(formula.tensors.at(formula.statements.at(1).target).shape, Shape{});
  EXPECT_EQ(formula.statements.at(2).line, 12);
}

TEST(ResolveFormula, ReadsTheOldValueOfATensorThatIsUpdatedInPlace) {
  const Formula formula = formula_over("w = f32[4] -> w = f32[4]; z = f32[4]", "w[i] = 2 * w[i]\nz[i] = w[i]");
  EXPECT_EQ(formula.statements.at(0).target, 1);
  for (const Statement& statement : formula.statements) EXPECT_EQ(loads_in(statement.value).at(0)->id, 0);
}

TEST(ResolveFormula, ReadsAnOutputBackAsItWasStored) {
  const Formula formula = formula_over("x = f32[4] -> h = f16[4]; z = f32[4]", "h[i] = x[i]\nz[i] = h[i]");
  EXPECT_EQ(formula.statements.at(1).value.name, "rounded");
  EXPECT_EQ(formula.statements.at(1).value.dtype, DType::F16);
  EXPECT_EQ(resolved("y[i] = rounded(T, x[i])").statements.at(0).value.dtype, DType::BF16);
}

TEST(ResolveFormula, FoldsWhatDependsOnAxesAlone) {
  const Node value = resolved("y[i] = where(causal, sizeof(T) * n + eps, 0)").statements.at(0).value;
  EXPECT_EQ(value.kind, Node::Kind::Constant);
  EXPECT_EQ(value.real, 8.5);
}

TEST(ResolveFormula, LetsATensorOrASubscriptHideAnotherMeaningOfItsName) {
  EXPECT_EQ(ranges_in("y[n] = x[n]"), "n:4");
  EXPECT_EQ(loads_in(resolved("half = s\ny[i] = half").statements.at(1).value).size(), 1U);
}

TEST(ResolveFormula, KeepsIntegersExactUntilTheyMeetAReal) {
  for (const char* value :
       {"ids[i] * 2 - i", "ids[i] // 2 % 3", "ids[i]^2", "ids[i] < 2", "sum[j](ids[j])", "cdiv(i, 2)"})
    EXPECT_EQ(number_of(value), Number::Integer) << value;
  for (const char* value : {"floor(x[i])", "x[i] > 0", "where(x[i] > 0, 1, 2)", "sum[j if x[j] > 0](1)", "x[i] // 2"})
    EXPECT_EQ(number_of(value), Number::Whole) << value;
  for (const char* value : {"ids[i] / 2", "ids[i] * 1.0", "ids[i]^0.5", "sqrt(i)", "max(i, 1, x[i])"})
    EXPECT_EQ(number_of(value), Number::Real) << value;
}

TEST(ResolveFormula, ListsFreeIndicesAndKnowsWhichSubscriptsNeedNoCheck) {
  const Formula formula = resolved("y[i] = sum[j:6](a[i, j] * a[j, j + 1])");
  const Node& sum = formula.statements.at(0).value;
  EXPECT_EQ(index_names(formula, free_indices(sum)), "i");
  EXPECT_EQ(index_names(formula, free_indices(sum.args.at(0))), "ij");
  const std::vector<const Node*> loads = loads_in(sum);
  EXPECT_TRUE(is_in_range(formula, *loads.at(0), 1));
  EXPECT_FALSE(is_in_range(formula, *loads.at(1), 0));
  EXPECT_FALSE(is_in_range(formula, *loads.at(1), 1));
}

TEST(ResolveFormula, RefusesShapesThatDisagree) {
  EXPECT_TRUE(is_refused("y[i] = sum[j](a[i,j] *\nb[i,j])",
                         "6 in dimension 1 of a[4, 6], but over 5 in dimension 1 of b[6, 5]", "order of the subscripts",
                         11));
  EXPECT_TRUE(is_refused("y[i] = a[i]", "shape [4, 6] but 1 subscript", "one for each dimension"));
  EXPECT_TRUE(is_refused("y = x", "shape [4] but 0 subscripts", "one for each dimension"));
  EXPECT_TRUE(is_refused("y[i:3] = x[i]", "do not cover 'y'", "remove them"));
}

TEST(ResolveFormula, RefusesIndicesWithNoPlaceOrNoRange) {
  EXPECT_TRUE(is_refused("y[i] = a[i,j]", "'j' is not on the left side", "sum[j](..)"));
  EXPECT_TRUE(is_refused("y[i] = sum[k](x[i + k])", "range is unknown", "[k:N]"));
  EXPECT_TRUE(is_refused("y[i] = sum[k:n - 4](x[k])", "is 0", "at least 1"));
  EXPECT_TRUE(is_refused("y[i] = sum[i](x[i])", "already in use", "another name"));
  EXPECT_TRUE(is_refused("y[i + 1] = x[i]", "only index names", "right side"));
  EXPECT_TRUE(is_refused("y[i] = x[i:2]", "a range belongs", "sum[i:N]"));
  EXPECT_TRUE(is_refused("y[n] = x[n] / n", "both an index and an axis", "another name"));
  EXPECT_TRUE(is_refused("y[i] = x[i / 2]", "not an integer", "//"));
  EXPECT_TRUE(is_refused("y[i] = x[x[i]]", "not an integer", "integer tensors"));
}

TEST(ResolveFormula, RefusesTensorsThatAreNotDefinedExactlyOnce) {
  EXPECT_TRUE(is_refused("t[i] = x[i]", "never defines the output 'y'", "y[..] ="));
  EXPECT_TRUE(is_refused("y[i] = x[i]\ny[i] = 0", "defined twice", "another name", 11));
  EXPECT_TRUE(is_refused("x[i] = 0", "'x' is an input", "[outputs]"));
  EXPECT_TRUE(is_refused("y[i] = y[i] + 1", "read before it is defined", "[inputs]"));
  EXPECT_TRUE(is_refused("eps = s", "'eps' is an axis", "another name"));
  EXPECT_TRUE(is_refused("\n\ny[i] = idx[i]", "unknown name 'idx'", "did you mean 'ids'?", 12));
}

TEST(ResolveFormula, RefusesFunctionsOfOtherLanguagesWithOurSpelling) {
  EXPECT_TRUE(is_refused("y[i] = np.exp(x[i])", "unknown function", "did you mean 'exp'?"));
  EXPECT_TRUE(is_refused("y[i] = pow(x[i], 2)", "no pow()", "a ^ b"));
  EXPECT_TRUE(is_refused("y[i] = sum(x[i])", "names its indices", "sum[j](..)"));
  EXPECT_TRUE(is_refused("y[i] = mean[j](x[j])", "not a reduction", "one of sum, prod, max"));
  EXPECT_TRUE(is_refused("y[i] = sum[](x[i])", "names no index", "sum[j](..)"));
  EXPECT_TRUE(is_refused("y[i] = where(x[i], 1)", "2 arguments", "give it 3"));
  EXPECT_TRUE(is_refused("y[i] = rounded(x[i])", "a dtype and a value", "rounded(bf16"));
  EXPECT_TRUE(is_refused("y[i] = x(i)", "'x' is a tensor", "x[..]"));
}

TEST(ResolveFormula, RefusesSyntaxOfOtherLanguagesWithOurs) {
  EXPECT_TRUE(is_refused("y[i] = a[i][0]", "found '['", "x[i, j]"));
  EXPECT_TRUE(is_refused("y[i] *= x[i]", "found '*'", "y[ids[i]] += .."));
  EXPECT_TRUE(is_refused("y[i] = x[i] if i < 2 else 0", "found 'if'", "where("));
  EXPECT_TRUE(is_refused("y[i] = x[i]\n  - 1", "found '-'", "end that line with the operator", 11));
}

TEST(ResolveFormula, RefusesWhatCouldNeverBeEvaluated) {
  EXPECT_TRUE(is_refused("y[i] = sum[j:2^40, k:2^40](j + k)", "too many points", "smaller shapes"));
  EXPECT_TRUE(is_refused("y[i] = sum[j:2^40](sum[k:2^40](j + k))", "too many terms", "smaller shapes"));
  EXPECT_TRUE(is_refused("t[c:1,d:1,e:1,f:1,g:1,h:1,i:1,j:1,k:1] = 0", "9 dimensions", "merge"));
}

}  // namespace
}  // namespace kgauge
