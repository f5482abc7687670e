#include "spec/spec_fixture.h"

namespace kgauge {
namespace {

class SpecTensors : public SpecFixture {
 protected:
  static std::string input(const std::string& value) {
    return "axes = { n = 8 }\n[inputs]\nx = " + value + " #!" + kCpuKernel;
  }
  static std::string filled(const std::string& type, const std::string& fill) {
    return input(fmt::format("{{ type = '{}', fill = {} }}", type, fill));
  }
  [[nodiscard]] Fill fill_of(const std::string& spec) const { return tensors_of(first(spec)).at(0).fills.at(0); }
};

TEST_F(SpecTensors, ComeAsInputsThenOutputsThenScratch) {
  const Case c = first(
      "axes = { n = 6, T = 'bf16' }\noutputs = { y = 'f32[]' }\ninputs = { b = 'T[n, n / 2]', a = "
      "{ type = 'INT8[cdiv(n, 4)]' } }" +
      kCpuKernel + "params = { B = 5 }\n[kernel.scratch]\nt = 'u8[B * sizeof(T)]'");
  Strings shown;
  for (const Tensor& t : tensors_of(c)) {
    shown.push_back(fmt::format("{}{}{} {}{}", t.input ? "in " : "", t.output ? "out " : "", t.name,
                                dtype_name(t.dtype), format_shape(t.shape)));
  }
  EXPECT_EQ(shown, (Strings{"in b bf16[6, 3]", "in a i8[2]", "out y f32[]", "t u8[10]"}));
  EXPECT_EQ(c.problem->bytes, 36 + 2 + 4);
}

TEST_F(SpecTensors, RefuseBadTypesAndShapes) {
  EXPECT_TRUE(refuses(input("'f32'"), "not a tensor's type", "f32[rows, d]"));
  EXPECT_TRUE(refuses(input("'flaot32[n]'"), "'flaot32' is neither a dtype nor an axis", "f32"));
  EXPECT_TRUE(refuses(input("'n[4]'"), "'8' is not a dtype", "f32"));
  EXPECT_TRUE(refuses(input("'f32[N]'"), "unknown name 'N'", "did you mean 'n'?"));
  EXPECT_TRUE(refuses(input("'f32[n / 3]'"), "a whole number is needed", "//"));
  EXPECT_TRUE(refuses(input("'f32[4, n - 8]'"), "dimension 1 of 'x' comes to 0", "at least 1"));
  EXPECT_TRUE(refuses(input("'f32[1,1,1,1,1,1,1,1,1]'"), "9 dimensions", "merge"));
  EXPECT_TRUE(refuses(input("4"), "must be a string", "quotes"));
  EXPECT_TRUE(refuses(input("{ fill = 'ones' }"), "`type` is missing", "type = "));
  EXPECT_TRUE(refuses(input("{ type = 'f32[n]', fil = 'ones' }"), "unknown key 'fil'", "did you mean 'fill'?"));
  EXPECT_TRUE(
      refuses("[inputs]\nstream = 'f32[4]' #!" + kCpuKernel, "cannot name a tensor", "neither stream nor null"));
}

TEST_F(SpecTensors, MustFitTheDeviceBeforeAnythingElseIsDone) {
  EXPECT_EQ(tensors_of(first(input("'u8[2^29]'"))).at(0).bytes(), 1 << 29);
  EXPECT_TRUE(refuses(input("'u8[2^29 + 1]'"), "at most 512.0 MiB in one buffer", "smaller shape"));
  EXPECT_TRUE(refuses(filled("f64[2^62, 2^62]", "'absent.npy'"), "too large for the memory of cpu", "smaller shape"));
  EXPECT_TRUE(refuses("[inputs]\na = 'u8[2^28 + 1]'\nb = 'u8[2^29]' #!\nc = 'u8[2^28]'" + kCpuKernel,
                      "too large for the 1.0 GiB", "smaller shape"));
}

TEST_F(SpecTensors, InBlockFormatsAreInputsOfWholeBlocks) {
  EXPECT_EQ(first(input("'q4_0[2, 64]'")).problem->bytes, 4 * 18);
  EXPECT_TRUE(refuses(input("'q4_0[64, 2]'"), "blocks of 32", "a multiple of 32"));
  EXPECT_TRUE(refuses(filled("q4_0[32]", "'ones'"), "random blocks", "remove this fill"));
  EXPECT_TRUE(refuses("[outputs]\ny = 'q4_K[256]' #!" + kCpuKernel, "can only be an input", "u8"));
}

TEST_F(SpecTensors, HaveADefaultFillThatSuitsTheirType) {
  EXPECT_EQ(fill_of(input("'f16[n]'")).text, "normal(0, 1)");
  EXPECT_EQ(fill_of(input("'i8[n]'")).text, "integers(-128, 128)");
  EXPECT_EQ(fill_of(input("'bool[n]'")).text, "integers(0, 2)");
  EXPECT_EQ(fill_of(input("'u32[n]'")).text, "integers(0, 100)");
  EXPECT_EQ(fill_of(input("'q8_0[32]'")).text, "random blocks");
}

TEST_F(SpecTensors, TakeEveryKindOfFillInOrder) {
  using Kind = Fill::Kind;
  const Case c = first(filled("f32[n]",
                              "['Normal', 'normal(1, 1 / n)', 'uniform', 'uniform(-2, 2)', 'integers(0, n)', 'ZEROS', "
                              "'ones', 0.5, '-n', 'rsqrt(2 * n)']"));
  const std::vector<std::tuple<Kind, double, double>> expected{
      {Kind::Normal, 0, 1},    {Kind::Normal, 1, 0.125}, {Kind::Uniform, 0, 1},  {Kind::Uniform, -2, 2},
      {Kind::Integers, 0, 8},  {Kind::Constant, 0, 1},   {Kind::Constant, 1, 1}, {Kind::Constant, 0.5, 1},
      {Kind::Constant, -8, 1}, {Kind::Constant, 0.25, 1}};
  ASSERT_EQ(fill_sets(*c.problem), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    const Fill& fill = c.problem->tensors[0].fills[i];
    EXPECT_TRUE(std::tuple(fill.kind, fill.a, fill.b) == expected[i]) << fill.text;
  }
}

TEST_F(SpecTensors, RefuseBadFills) {
  EXPECT_TRUE(refuses(filled("f32[n]", "'unifrom(0, 1)'"), "unknown fill 'unifrom'", "did you mean 'uniform'?"));
  EXPECT_TRUE(refuses(filled("f32[n]", "'normal(1)'"), "takes two numbers", "normal(mean, sd)"));
  EXPECT_TRUE(refuses(filled("f32[n]", "'integers'"), "takes two numbers", "integers(lo, hi)"));
  EXPECT_TRUE(refuses(filled("f32[n]", "'normal(0, 0)'"), "no spread", "above 0"));
  EXPECT_TRUE(refuses(filled("f32[n]", "'uniform(1, 1)'"), "no spread", "below the upper"));
  EXPECT_TRUE(refuses(filled("u8[n]", "'integers(0, 257)'"), "does not fit u8", "integers(0, 256)"));
  EXPECT_TRUE(refuses(filled("i32[n]", "'integers(0, 2.5)'"), "does not fit i32", "whole limits"));
  EXPECT_TRUE(refuses(filled("f16[n]", "1e6"), "does not fit f16", "can hold"));
  EXPECT_TRUE(refuses(filled("i8[n]", "0.5"), "does not fit i8", "can hold"));
  EXPECT_TRUE(refuses(filled("f32[n]", "[]"), "empty list", "give it a fill"));
}

TEST_F(SpecTensors, AreFilledFromFilesBesideTheSpec) {
  write_npy(file("data 8/x.NPY"), {DType::U8, {8}, "abcdefgh"});
  const Fill fill = fill_of(filled("f32[n]", "'data {n}/x.NPY'"));
  EXPECT_EQ(fill.kind, Fill::Kind::File);
  EXPECT_EQ(fill.path, file("data 8/x.NPY"));
  EXPECT_TRUE(refuses(filled("f32[2, 4]", "'data 8/x.NPY'"), "holds u8[8], and 'x' needs the shape [2, 4]", "axes"));
  EXPECT_TRUE(refuses(filled("f32[n]", "'data 8/x.npy'"), "there is no file", "did you mean 'x.NPY'?"));
  EXPECT_TRUE(refuses(filled("f32[n]", "'data 8/x.NPY '"), "there is no file", "path"));
  folder.write("x.f32", "raw floats");
  EXPECT_TRUE(refuses(filled("f32[n]", "'x.f32'"), "neither a .npy nor", "numpy.save"));
  folder.write("x.pt", "PK\3\4");
  EXPECT_TRUE(refuses(filled("f32[n]", "'x.pt'"), "PyTorch checkpoint", "numpy.save"));
}

TEST_F(SpecTensors, PickATensorOfASafetensorsFileByName) {
  const std::string header = R"({"x":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},)"
                             R"("layer.0.w":{"dtype":"U8","shape":[3],"data_offsets":[2,5]}})";
  folder.write("m.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header + "abcde");
  EXPECT_EQ(fill_of(filled("u8[2]", "'m.safetensors'")).name, "");
  EXPECT_EQ(fill_of(filled("u8[3]", "'m.safetensors:layer.0.w'")).name, "layer.0.w");
  EXPECT_TRUE(refuses(filled("u8[3]", "'m.safetensors:layer.1.w'"), "no tensor named", "did you mean 'layer.0.w'?"));
}

TEST_F(SpecTensors, InBlockFormatsAreFilledFromBytes) {
  write_npy(file("q.npy"), {DType::U8, {36}, std::string(36, 'a')});
  EXPECT_EQ(fill_of(filled("q4_0[2, 32]", "'q.npy'")).kind, Fill::Kind::File);
  EXPECT_TRUE(refuses(filled("q8_0[2, 32]", "'q.npy'"), "needs u8[2, 34]", "another file"));
}

TEST_F(SpecTensors, AreRestoredOnlyIfTheyAreWrittenAndHaveAStart) {
  const Case c = first(
      "inputs = { x = 'f32[4]', state = 'f32[4]' }\n"
      "outputs = { y = 'f32[4]', state = 'f32[4]', total = { type = 'f32[]', init = 'zeros' } }" +
      kCpuKernel + "scratch = { t = 'u8[4]', lock = { type = 'i32[]', init = -1 } }");
  Strings restored;
  for (const Tensor& tensor : tensors_of(c)) {
    if (tensor.is_restored()) restored.push_back(tensor.name);
  }
  EXPECT_EQ(restored, (Strings{"state", "total", "lock"}));
  EXPECT_TRUE(tensors_of(c).at(1).input && tensors_of(c).at(1).output);
  EXPECT_EQ(tensors_of(c).at(5).fill(0).a, -1);
  EXPECT_EQ(c.problem->bytes, 16 + 2 * 16 + 16 + 4);
}

TEST_F(SpecTensors, RefuseStateThatContradictsItself) {
  const std::string start = "inputs = { x = 'f32[4]' }\n[outputs]\n";
  EXPECT_TRUE(refuses(start + "x = 'f16[4]' #!" + kCpuKernel, "updated in place", "same type"));
  EXPECT_TRUE(refuses(start + "x = { type = 'f32[4]', init = 0 } #!" + kCpuKernel, "updated in place", "no `init`"));
  EXPECT_TRUE(refuses(start + "y = { type = 'f32[4]', init = 'normal' } #!" + kCpuKernel, "`init` takes", "[inputs]"));
  EXPECT_TRUE(refuses(start + "y = { type = 'f32[4]', fill = 0 } #!" + kCpuKernel, "unknown key 'fill'", "init"));
  EXPECT_TRUE(refuses(start + kCpuKernel + "scratch = { x = 'u8[4]' } #!", "already a tensor", "another name"));
}

TEST_F(SpecTensors, HaveTheLayoutOfEachKernel) {
  const std::vector<Case> all = cases("inputs = { a = 'f32[2, 3, 4]', b = 'f32[2, 3]' }" + kCpuKernel +
                                      "name = 'permuted'\nlayout = { a = [2, 0, 1], b = [0, 1] }" + kCpuKernel);
  EXPECT_EQ(tensors_of(all.at(0)).at(0).layout, (std::vector{2, 0, 1}));
  EXPECT_EQ(tensors_of(all.at(0)).at(0).shape, (Shape{2, 3, 4}));
  EXPECT_TRUE(tensors_of(all.at(0)).at(1).layout.empty());
  EXPECT_TRUE(tensors_of(all.at(1)).at(0).layout.empty());
}

TEST_F(SpecTensors, RefuseBadLayouts) {
  const std::string start = "inputs = { a = 'f32[2, 3]', q = 'q4_0[2, 32]' }" + kCpuKernel;
  EXPECT_TRUE(refuses(start + "layout = { A = [1, 0] } #!", "not a tensor", "did you mean 'a'?"));
  EXPECT_TRUE(refuses(start + "layout = { a = [1, 1] } #!", "does not fit 'a'", "[0, 1] once"));
  EXPECT_TRUE(refuses(start + "layout = { a = [0] } #!", "does not fit 'a'", "[0, 1] once"));
  EXPECT_TRUE(refuses(start + "layout = { q = [1, 0] } #!", "blocks of 'q'", "keep that one last"));
}

}  // namespace
}  // namespace kgauge
