#include "model/result.h"
#include "spec/spec_fixture.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

class SpecReference : public SpecFixture {
 protected:
  static std::string with(const std::string& keys) { return kVectors + "[reference]\n" + keys + kCpuKernel; }
  static std::string labels_of(const Case& c) {
    Strings labels;
    for (const Argument& each : c.problem->reference.function.launches.at(0).arguments)
      labels.push_back(each.label + ":" + dtype_name(each.dtype));
    return join(labels, " ");
  }
};

TEST_F(SpecReference, MayBeLeftOutAndThenOnlyBytesAreKnown) {
  const Case c = first(kVectors + kCpuKernel);
  EXPECT_EQ(c.problem->reference.kind, Reference::Kind::None);
  EXPECT_FALSE(c.problem->flops);
  EXPECT_EQ(c.problem->bytes, 64);
}

TEST_F(SpecReference, FormulaGivesTheCostsUnlessTheyAreSet) {
  const Case derived = first(with("formula = 'y[i] = 2 * x[i] + 1'"));
  EXPECT_EQ(derived.problem->reference.kind, Reference::Kind::Formula);
  EXPECT_EQ(derived.problem->flops, 16);
  EXPECT_EQ(derived.problem->bytes, 64);
  const Case given = first(with("formula = 'y[i] = 2 * x[i] + 1'\nflops = '5 * n'\nbytes = 7"));
  EXPECT_EQ(given.problem->flops, 40);
  EXPECT_EQ(given.problem->bytes, 7);
  EXPECT_TRUE(refuses(with("flops = '-n' #!"), "comes to -8", "0 or more"));
}

TEST_F(SpecReference, SaysWhenFlopsDependOnTheData) {
  const std::string formula = "formula = 'y[i] = sum[j if x[j] > x[i]](x[j])'\n";
  EXPECT_TRUE(has_text(result_for(first(with(formula))).notes.at(0), "set `flops` and `bytes`"));
  EXPECT_TRUE(has_text(result_for(first(with(formula + "flops = 1"))).notes.at(0), "set `bytes`"));
  EXPECT_TRUE(result_for(first(with(formula + "flops = 1\nbytes = 1"))).notes.empty());
}

TEST_F(SpecReference, DoesNotSeeAKernelsParams) {
  EXPECT_TRUE(refuses(with("formula = 'y[i] = B * x[i]' #!") + "params = { B = 2 }", "unknown name 'B'", "use one of"));
}

TEST_F(SpecReference, FormulaErrorsNameTheFilesOwnLine) {
  for (const std::string formula :
       {"'''\nt[i] = x[i]\n\ny[i] = z[i] #!\n'''", "'''t[i] = x[i]\ny[i] = z[i] #!'''",
        R"("t[i] = x[i]\ny[i] = z[i]" #!)", "\"\"\"\nt[i] = \\\n  x[i]\ny[i] = z[i] #!\n\"\"\""}) {
    const std::string spec = with("formula = " + formula);
    EXPECT_TRUE(refuses(spec, "unknown name 'z'", "use one of")) << formula;
    EXPECT_TRUE(refuses(replace_all(spec, "\n", "\r\n"), "unknown name 'z'", "use one of")) << formula;
  }
}

TEST_F(SpecReference, FunctionTakesDoublesAndThenTheIntegerAxes) {
  const std::string start =
      "axes = { n = 8, T = 'f16', eps = 0.5 }\ninputs = { x = 'T[n]' }\noutputs = { y = 'i32[n]' }\n"
      "[reference]\nsource = 'k.cpp'\nentry = 'sort'\n";
  const Case c = first(start + kCudaKernel + "scratch = { t = 'u8[4]' }");
  EXPECT_EQ(c.problem->reference.kind, Reference::Kind::Function);
  EXPECT_EQ(c.problem->reference.function.source, file("k.cpp"));
  EXPECT_EQ(labels_of(c), "x:f64 y:f64 i64(n):i64");
  EXPECT_EQ(labels_of(first(start + "args = ['y', 'f64(eps)']" + kCudaKernel)), "y:f64 f64(eps):f64");
}

TEST_F(SpecReference, FilesNeedFixedInputsAndOneFileForEachOutput) {
  write_npy(file("y.npy"), {DType::U8, {2}, "ab"});
  const std::string fixed = "inputs = { x = { type = 'f32[2]', fill = 'ones' } }\noutputs = { y = 'f32[2]' }\n";
  const Case c = first(fixed + "reference = { files = { y = 'y.npy' } }" + kCpuKernel);
  EXPECT_EQ(c.problem->reference.kind, Reference::Kind::Files);
  EXPECT_EQ(c.problem->reference.files.at(0).path, file("y.npy"));
  EXPECT_TRUE(refuses(fixed + "reference = { files = {} } #!" + kCpuKernel, "`y` is missing", "y.npy"));
  EXPECT_TRUE(
      refuses(fixed + "reference = { files = { y = 'y.npy', z = 'y.npy' } } #!" + kCpuKernel, "unknown key 'z'", "y"));
  EXPECT_TRUE(refuses(
      "outputs = { y = 'f32[2]' }\ninputs = { x = 'f32[2]' } #!\nreference = { files = { y = 'y.npy' } }" + kCpuKernel,
      "'x' cannot be random", "x.npy"));
}

TEST_F(SpecReference, RefusesTwoKindsHalfAKindAndNoOutput) {
  const std::string start = kVectors + "[reference] #!\n";
  EXPECT_TRUE(refuses(start + "formula = 'y[i] = x[i]'\nsource = 'k.cpp'" + kCpuKernel, "more than one", "keep one"));
  EXPECT_TRUE(refuses(start + "source = 'k.cpp'" + kCpuKernel, "`entry` is missing", "entry = "));
  EXPECT_TRUE(refuses(start + "entry = 'k'" + kCpuKernel, "`source` is missing", "source = "));
  EXPECT_TRUE(refuses("\n[reference] #!\nformula = 't = 1'" + kCpuKernel, "no output", "[outputs]"));
  EXPECT_TRUE(refuses(with("formular = 'y[i] = x[i]' #!"), "unknown key", "did you mean 'formula'?"));
}

class SpecPrecision : public SpecFixture {
 protected:
  [[nodiscard]] std::string of(const std::string& inputs, const std::string& keys = "") const {
    const Precision held =
        first("axes = { T = 'bf16' }\ninputs = { " + inputs + " }" + kCudaKernel + keys).implementation.precision;
    return held.arithmetic + " " + held.accumulate;
  }
};

TEST_F(SpecPrecision, IsF32UnlessEveryFloatIsF64) {
  EXPECT_EQ(of("a = 'f16[4]'"), "f32 f32");
  EXPECT_EQ(of("a = 'f64[4]', b = 'i32[4]'", "scratch = { t = 'f32[4]' }"), "f64 f64");
  EXPECT_EQ(of("a = 'f64[4]', b = 'f32[4]'"), "f32 f32");
}

TEST_F(SpecPrecision, IsDeclaredByNameOrByAnAxis) {
  EXPECT_EQ(of("", "precision = 'TF32'"), "tf32 f32");
  EXPECT_EQ(of("", "accumulate = 'half'"), "f32 f16");
  for (const std::string name : {"T", "{T}", "{T.name}"}) EXPECT_EQ(of("", "precision = '" + name + "'"), "bf16 f32");
  EXPECT_EQ(of("", "precision = 'int8'\naccumulate = 'f22'"), "i8 f22");
  EXPECT_TRUE(refuses(kCpuKernel + "precision = 'bool' #!", "'bool' is not a float format", "tf32"));
  EXPECT_TRUE(refuses(kCpuKernel + "accumulate = 'i8' #!", "'i8' is not a float format", "f22"));
  EXPECT_TRUE(refuses(kCpuKernel + "rounding = 'up' #!", "'up' is not a way of rounding", "stochastic"));
}

TEST_F(SpecPrecision, AKernelsToleranceReplacesTheReferences) {
  const std::vector<Case> all = cases(kVectors + "[reference]\ntolerance = { rtol = 0.5, atol = '1 / n' }" +
                                      kCpuKernel + kCpuKernel + "name = 'own'\ntolerance = { atol = 2 }");
  EXPECT_EQ(all.at(0).implementation.tolerance.value().rtol, 0.5);
  EXPECT_EQ(all.at(0).implementation.tolerance.value().atol, 0.125);
  EXPECT_EQ(all.at(1).implementation.tolerance.value().rtol, 0);
  EXPECT_EQ(all.at(1).implementation.tolerance.value().atol, 2);
  EXPECT_FALSE(first(kCpuKernel).implementation.tolerance);
}

TEST_F(SpecPrecision, RefusesAToleranceThatWouldPassAnything) {
  EXPECT_TRUE(refuses(kCpuKernel + "tolerance = { rtol = inf } #!", "`rtol` comes to inf", "finite"));
  EXPECT_TRUE(refuses(kCpuKernel + "tolerance = { atol = nan } #!", "`atol` comes to nan", "finite"));
  EXPECT_TRUE(refuses(kCpuKernel + "tolerance = { rtl = 1 } #!", "unknown key", "did you mean 'rtol'?"));
  EXPECT_TRUE(refuses(kCpuKernel + "tolerance = 0.1 #!", "must be a table", "tolerance = {"));
}

using SpecOp = SpecFixture;

TEST_F(SpecOp, GivesTensorsReferenceAndAxesButNoKernels) {
  const std::vector<Case> all = cases("op = 'GEMM'\naxes = { 'M,N,K' = [2, 3, 4], T = 'f16' }" + kCpuKernel);
  ASSERT_EQ(ids_of(all), (Strings{"s/k/M=2,N=3,K=4,T=f16"}));
  EXPECT_EQ(tensors_of(all[0]).at(2).name, "c");
  EXPECT_EQ(all[0].problem->flops, 2 * 2 * 3 * 4);
}

TEST_F(SpecOp, EachWorksWithAKernelAlone) {
  ASSERT_FALSE(op_names().empty());
  for (const std::string& op : op_names()) {
    const std::vector<Case> all =
        expand_spec(parse("op = '" + op + "'" + kCpuKernel), absent_device({find_backend("cpu")}, "absent")).cases;
    EXPECT_NE(all.at(0).problem->reference.kind, Reference::Kind::None) << op;
  }
}

TEST_F(SpecOp, KeysOfTheSpecReplaceTheOpsOneByOne) {
  const std::string start = "op = 'gemm'\naxes = { M = 2, N = 2, K = 2, T = 'f16' }\n";
  const Case c = first(start + "outputs = { c = 'f32[M, N]' }\nreference = { flops = 1 }" + kCpuKernel);
  EXPECT_EQ(tensors_of(c).at(0).dtype, DType::F16);
  EXPECT_EQ(tensors_of(c).at(2).dtype, DType::F32);
  EXPECT_EQ(c.problem->reference.kind, Reference::Kind::Formula);
  EXPECT_EQ(c.problem->flops, 1);
  EXPECT_EQ(first(start + "reference = { source = 'k.cpp', entry = 'r' }" + kCpuKernel).problem->reference.kind,
            Reference::Kind::Function);
}

TEST_F(SpecOp, ErrorsNameTheLineThatAskedForIt) {
  EXPECT_TRUE(refuses("\nop = 'gem' #!" + kCpuKernel, "no built-in op 'gem'", "did you mean 'gemm'?"));
  EXPECT_TRUE(
      refuses("\nop = 'gemm' #!\ninputs = { b = 'T[K + 1, N]' }" + kCpuKernel, "do not match", "correct a shape"));
}

}  // namespace
}  // namespace kgauge
