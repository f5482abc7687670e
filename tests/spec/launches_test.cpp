#include <bit>

#include "spec/spec_fixture.h"

namespace kgauge {
namespace {

class SpecLaunches : public SpecFixture {
 protected:
  [[nodiscard]] Launch launch_of(const std::string& spec) const {
    return first(spec).implementation.codes.at(0).launches.at(0);
  }
  static std::string with_args(const std::string& list) { return kVectors + kCudaKernel + "args = [" + list + "] #!"; }
  [[nodiscard]] Argument argument(const std::string& text) const { return launch_of(with_args(text)).arguments.at(0); }
  static std::string slots_of(const Launch& launch) {
    Strings all;
    for (const Argument& each : launch.arguments) all.push_back(fmt::format("{}:{}", each.slot, each.label));
    return join(all, " ");
  }
};

TEST_F(SpecLaunches, EvaluateGridBlockAndSharedMemory) {
  const Launch launch = launch_of(kVectors + kCudaKernel +
                                  "params = { B = 3 }\ngrid = ['cdiv(n, B)', 'device.units', 2]\nblock = 'B'\n"
                                  "shared = 'B * sizeof(f16)'");
  EXPECT_EQ(launch.grid, (Shape{3, 4, 2}));
  EXPECT_EQ(launch.block, (Shape{3}));
  EXPECT_EQ(launch.shared_bytes, 6);
}

TEST_F(SpecLaunches, WithoutAGridAreHostFunctions) {
  EXPECT_TRUE(first(kCudaKernel).implementation.codes.at(0).on_host());
  EXPECT_FALSE(first(kCudaKernel + "grid = [1]\nblock = [1]").implementation.codes.at(0).on_host());
}

TEST_F(SpecLaunches, RefuseBadGrids) {
  const std::string start = kVectors + kCudaKernel + "block = [1]\n";
  EXPECT_TRUE(refuses(start + "grid = ['n // 16'] #!", "comes to 0", "cdiv"));
  EXPECT_TRUE(refuses(start + "grid = ['n / 16'] #!", "comes to 0.5", "cdiv"));
  EXPECT_TRUE(refuses(start + "grid = ['2^31'] #!", "comes to 2147483648", "between 1 and"));
  EXPECT_TRUE(refuses(start + "grid = ['2^30', '2^30', '2^30'] #!", "no device can launch", "smaller"));
  EXPECT_TRUE(refuses(start + "grid = [1, 1, 1, 1] #!", "4 dimensions", "1, 2 or 3"));
  EXPECT_TRUE(refuses(start + "grid = ['{n}'] #!", "braces", "bare"));
  EXPECT_TRUE(refuses(start + "grid = [1]\nshared = -1 #!", "-1 bytes", "0 or more"));
}

TEST_F(SpecLaunches, RefuseKeysThatDoNotSuitTheBackend) {
  EXPECT_TRUE(refuses(kCpuKernel + "grid = [1] #!", "plain function", "remove `grid`"));
  EXPECT_TRUE(refuses(kCpuKernel + "constants = { a = 'i32(1)' } #!", "no `constants`", "`args`"));
  EXPECT_TRUE(refuses("\n[[kernel]] #!\nsource = 'k.cl'\nentry = 'k'", "`grid` is missing", "grid = "));
  EXPECT_TRUE(refuses("\n[[kernel]] #!\nsource = 'k.cu'\nentry = 'k'\ngrid = [1]", "`block` is missing", "block = "));
  EXPECT_TRUE(refuses("\n[[kernel]] #!\nsource = 'k.cu'\nentry = 'k'\nblock = [1]", "`grid` is missing", "grid = "));
}

TEST_F(SpecLaunches, SubstituteTheBackendsTypeNameOrOurs) {
  const std::string start = "axes = { T = 'f16', n = 8 }\n[[kernel]]\nparams = { B = 2 }\ngrid = [1]\nblock = [1]\n";
  EXPECT_EQ(launch_of(start + "source = 'k.cl'\nentry = 'k_{T.name}<{T}, {n}, {B}>'").entry, "k_f16<half, 8, 2>");
  EXPECT_TRUE(refuses(start + "source = 'k.cl'\nentry = 'k<{t}>' #!", "{t} is not an axis", "did you mean 'T'?"));
  EXPECT_TRUE(refuses(start + "source = 'k.cl'\nentry = ' ' #!", "one function's name", "entry = "));
}

TEST_F(SpecLaunches, PassTensorsStreamsNullsAndLocalMemory) {
  const std::vector<Argument> all = launch_of(with_args("'y', 'stream', 'null', 'local(4 * n)'")).arguments;
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(all[0].kind, Argument::Kind::Tensor);
  EXPECT_EQ(all[0].tensor, 1);
  EXPECT_EQ(all[1].kind, Argument::Kind::Stream);
  EXPECT_EQ(all[2].kind, Argument::Kind::Null);
  EXPECT_EQ(all[3].kind, Argument::Kind::Local);
  EXPECT_EQ(all[3].bits, 32U);
}

TEST_F(SpecLaunches, PassScalarsAsTheBytesOfTheirType) {
  const std::vector<std::tuple<std::string, DType, uint64_t>> expected{
      {"'i32(-n)'", DType::I32, 0xFFFFFFF8},
      {"'u32(2^32 - 1)'", DType::U32, 0xFFFFFFFF},
      {"'i64(-1)'", DType::I64, UINT64_MAX},
      {"'u64(2^40)'", DType::I64, uint64_t{1} << 40},
      {"'f32(1 / n)'", DType::F32, std::bit_cast<uint32_t>(0.125F)},
      {"'F64(0.1)'", DType::F64, std::bit_cast<uint64_t>(0.1)},
      {"'half(1)'", DType::F16, 0x3C00},
      {"'bool(n > 4)'", DType::Bool, 1},
      {"'bool(256)'", DType::Bool, 1},
      {"'int({n})'", DType::I32, 8}};
  for (const auto& [text, dtype, bits] : expected) {
    const Argument scalar = argument(text);
    EXPECT_EQ(scalar.kind, Argument::Kind::Scalar) << text;
    EXPECT_EQ(scalar.dtype, dtype) << text;
    EXPECT_EQ(scalar.bits, bits) << text;
  }
}

TEST_F(SpecLaunches, TypeAScalarByAnAxis) {
  const std::string start = "axes = { T = 'bf16' }" + kCpuKernel;
  EXPECT_EQ(launch_of(start + "args = ['T(1)']").arguments.at(0).bits, 0x3F80U);
  EXPECT_EQ(launch_of(start + "args = ['{T}(1)']").arguments.at(0).bits, 0x3F80U);
  EXPECT_EQ(launch_of(start + "args = ['i32(sizeof({T}))']").arguments.at(0).bits, 2U);
}

TEST_F(SpecLaunches, PassNestedStructs) {
  const Argument outer = argument("{ struct = ['x', { struct = ['i32(n)', 'null'] }] }");
  EXPECT_EQ(outer.kind, Argument::Kind::Struct);
  EXPECT_EQ(outer.members.at(0).tensor, 0);
  EXPECT_EQ(outer.members.at(1).members.at(0).bits, 8U);
}

TEST_F(SpecLaunches, LeaveGapsBetweenSlotsOrFillThemWithNull) {
  const std::string args = "args = [{ value = 'x', slot = 2 }, 'y', { value = 'i32(n)', slot = 0 }]";
  EXPECT_EQ(slots_of(launch_of(kVectors + kMetalKernel + args)), "2:x 3:y 0:i32(n)");
  EXPECT_EQ(slots_of(launch_of(kVectors + kCudaKernel + args)), "0:i32(n) 1:null 2:x 3:y");
}

TEST_F(SpecLaunches, RefuseBadArguments) {
  EXPECT_TRUE(refuses(with_args("'X'"), "'X' is not a tensor", "did you mean 'x'?"));
  EXPECT_TRUE(refuses(with_args("'n'"), "has no type", "i32(n)"));
  EXPECT_TRUE(refuses(with_args("4"), "needs a type", "\"i32(4)\""));
  EXPECT_TRUE(refuses(with_args("'i32(2^31)'"), "does not fit i32", "i64"));
  EXPECT_TRUE(refuses(with_args("'u64(-1)'"), "does not fit u64", "i64"));
  EXPECT_TRUE(refuses(with_args("'f32(1e39)'"), "does not fit f32", "f64"));
  EXPECT_TRUE(refuses(with_args("'i32(n / 3)'"), "whole number", "//"));
  EXPECT_TRUE(refuses(with_args("'local(0)'"), "0 bytes", "at least 1"));
  EXPECT_TRUE(refuses(with_args("{ struct = [] }"), "struct is empty", "list its fields"));
  EXPECT_TRUE(refuses(with_args("{ struct = ['local(4)'] }"), "cannot be local", "`args`"));
  EXPECT_TRUE(refuses(with_args("{ struct = ['x'], value = 'y' }"), "both", "keep one"));
  EXPECT_TRUE(refuses(with_args("{ slot = 1 }"), "`value` is missing", "value = "));
  EXPECT_TRUE(refuses(with_args("'x', { value = 'y', slot = 0 }"), "slot 0 cannot be used", "of its own"));
  EXPECT_TRUE(refuses(with_args("{ value = 'y', slot = 1000000 }"), "slot 1000000", "0 to 511"));
}

TEST_F(SpecLaunches, SetConstantsFromScalarsAndTensors) {
  const Case c = first(kVectors + kCudaKernel + "constants = { aligned = 'bool(n % 4 == 0)', taps = 'x' }");
  EXPECT_EQ(c.implementation.codes.at(0).constants, (Strings{"aligned", "taps"}));
  EXPECT_EQ(c.implementation.constants.at(0).value.bits, 1U);
  EXPECT_EQ(c.implementation.constants.at(1).value.kind, Argument::Kind::Tensor);
  EXPECT_TRUE(refuses(kCudaKernel + "constants = { 'a b' = 'i32(1)' } #!", "cannot name a constant", "symbol's name"));
}

TEST_F(SpecLaunches, TakeFlagsFoldersLibrariesAndAPrelude) {
  const Code code = first(kVectors + kCpuKernel +
                          "flags = ['-DN={n}', '-Ia', '-I', 'b c', '-O1']\ninclude = ['inc']\nlink = ['m']\n"
                          "prelude = 'int a[{n}] = {zero}; struct S {};'")
                        .implementation.codes.at(0);
  EXPECT_EQ(code.flags, (Strings{"-DN=8", "-O1"}));
  EXPECT_EQ(code.include, (Strings{file("inc"), file("a"), file("b c")}));
  EXPECT_EQ(code.link, (Strings{"m"}));
  EXPECT_EQ(code.prelude, "int a[8] = {zero}; struct S {};");
  EXPECT_TRUE(refuses(kCpuKernel + "flags = '-O2 -g' #!", "must be a list", "flags = ["));
}

TEST_F(SpecLaunches, ChainStepsThatInheritTheKernelsKeysAndShareBuilds) {
  const Case c = first(kVectors + R"([[kernel]]
source = 'k.cu'
grid = ['n']
block = [32]
args = ['x']
[[kernel.step]]
entry = 'partial'
[[kernel.step]]
entry = 'other_flags'
flags = ['-O1']
[[kernel.step]]
entry = 'total'
grid = [1]
args = ['y']
)");
  Strings steps;
  for (const Step& step : c.implementation.steps) {
    const Launch& launch = c.implementation.codes.at(step.code).launches.at(step.launch);
    steps.push_back(fmt::format("{} {} {}{} {}", step.code, launch.entry, format_shape(launch.grid),
                                format_shape(launch.block), slots_of(launch)));
  }
  EXPECT_EQ(steps, (Strings{"0 partial [8][32] 0:x", "1 other_flags [8][32] 0:x", "0 total [1][32] 0:y"}));
  EXPECT_EQ(c.kernel, "partial");
}

TEST_F(SpecLaunches, RefuseStepsThatStrayFromTheirKernel) {
  const std::string start = kCudaKernel + "[[kernel.step]]\n";
  EXPECT_TRUE(refuses(start + "[[kernel.step]] #!\nsource = 'k.cpp'", "not for cuda", "of its own"));
  EXPECT_TRUE(refuses(start + "params = { B = 1 } #!", "unknown key 'params' in [[kernel.step]]", "source"));
}

TEST_F(SpecLaunches, RotateUnlessToldNotTo) {
  EXPECT_TRUE(first(kCpuKernel).implementation.rotate);
  EXPECT_FALSE(first(kCpuKernel + "rotate = false").implementation.rotate);
  EXPECT_TRUE(refuses(kCpuKernel + "rotate = 'false' #!", "true or false", "without quotes"));
}

TEST_F(SpecLaunches, CountThreadsInPlaceOfBlocks) {
  const Launch launch = launch_of(kVectors + kCudaKernel + "threads = [1000]\nblock = [256, 2]");
  EXPECT_EQ(launch.threads, (Shape{1000, 1}));
  EXPECT_EQ(launch.grid, (Shape{4, 1}));
  const Case steps =
      first(kVectors + kCudaKernel + "threads = [9]\nblock = [4]\n[[kernel.step]]\n[[kernel.step]]\ngrid = [9]");
  EXPECT_EQ(steps.implementation.codes.at(0).launches.at(1).grid, Shape{9});
  EXPECT_TRUE(refuses(kCudaKernel + "grid = [1]\nblock = [1]\nthreads = [1] #!", "counts threads", "keep one"));
}

TEST_F(SpecLaunches, MayBeCooperativeDependentOrInClusters) {
  const std::string start = kVectors + kCudaKernel + "grid = [8, 3]\nblock = [32]\n";
  const Launch launch =
      launch_of(start + "params = { C = 4 }\ncooperative = true\ndependent = 'C > 4'\ncluster = ['C']");
  EXPECT_TRUE(launch.cooperative && !launch.dependent);
  EXPECT_EQ(launch.cluster, Shape{4});
  EXPECT_TRUE(refuses(start + "cluster = [2, 2] #!", "whole clusters", "round it up"));
  EXPECT_TRUE(refuses(kMetalKernel + "cooperative = true #!", "only CUDA", "remove"));
}

TEST_F(SpecLaunches, PointIntoATensor) {
  EXPECT_EQ(argument("'y + n / 2 - 1'").offset_bytes, 12);
  EXPECT_EQ(argument("'y + n / 2 - 1'").tensor, 1);
  EXPECT_EQ(argument("{ struct = ['x + 1'] }").members.at(0).offset_bytes, 4);
  EXPECT_TRUE(refuses(with_args("'x + n'"), "element 8", "between 0 and 7"));
  EXPECT_TRUE(refuses(with_args("'x - 1'"), "element -1", "between"));
}

TEST_F(SpecLaunches, DescribeTensorMaps) {
  const auto with_map = [](const std::string& keys, const std::string& more = "grid = [1]\nblock = [1]\n") {
    return "[inputs]\na = 'f16[24, 512]'" + kCudaKernel + more + "args = [{ tma = " + keys + " }] #!";
  };
  const auto map_of = [&](const std::string& spec) { return launch_of(spec).arguments.at(0).map; };
  EXPECT_EQ(map_of(with_map("'a', box = [8, 64], swizzle = 128")).strides, (Shape{512, 1}));
  EXPECT_EQ(map_of(with_map("'a', box = [8, 8]", "grid = [1]\nblock = [1]\nlayout.a = [1, 0]\n")).shape,
            (Shape{512, 24}));
  EXPECT_EQ(map_of(with_map("'a + 256', shape = [24, 256], strides = [512, 1], box = [8, 8]")).shape, (Shape{24, 256}));
  EXPECT_TRUE(refuses(with_map("'a', box = [8]"), "box [8]", "one rank"));
  EXPECT_TRUE(refuses(with_map("'a', box = [8, 512]"), "the box is", "at most 256"));
  EXPECT_TRUE(refuses(with_map("'a', box = [8, 4]"), "the box is", "16 bytes"));
  EXPECT_TRUE(refuses(with_map("'a', box = [8, 128], swizzle = 128"), "256 bytes", "shorter"));
  EXPECT_TRUE(refuses(with_map("'a', box = [8, 8], swizzle = 16"), "`swizzle`", "32, 64 or 128"));
  EXPECT_TRUE(refuses(with_map("'a + 8', box = [8, 8]"), "past the end", "`shape`"));
  EXPECT_TRUE(refuses(with_map("'a', shape = [8, 12], box = [8, 8]"), "multiples of 16", "pad the rows"));
  EXPECT_TRUE(refuses(with_map("'i32(1)', box = [8]"), "names a tensor", "write tma"));
  EXPECT_TRUE(refuses(with_map("'a', box = [8, 8]", ""), "its own tensor maps", "pass it the tensor"));
}

}  // namespace
}  // namespace kgauge
