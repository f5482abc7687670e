// What only Metal has. These run on a Mac's GPU, and elsewhere on the stand-in.
#include "device/backend.h"
#include "support/on_backend.h"

#ifdef KGAUGE_STAND_IN
#include "device/metal/stand_in/runtime.h"
#endif

namespace kgauge {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kMetalStart = "#include <metal_stdlib>\nusing namespace metal;\n";
constexpr const char* kMetalPosition = "uint i [[thread_position_in_grid]]";

class Metal : public testing::Test {
 protected:
  void SetUp() override {
    project.use_device("metal");
    KGAUGE_SKIP_WITHOUT("metal");
  }
  // Of a kernel `k` with 1000 threads that is to double x.
  Ran run(const std::string& keys, const std::string& source, const Strings& words = {"check"},
          const std::string& quirk = "") {
    project.write("k.metal", kMetalStart + replace_all(source, "POSITION", kMetalPosition));
    const std::string launch = has_text(keys, "source =") ? "" : "source = 'k.metal'\n";
    project.write("spec.toml", kTwiceSpec + ("[[kernel]]\n" + launch + "grid = [10]\nblock = [100]\n" + keys));
    return project.run(words, {"KGAUGE_STAND_IN=" + quirk});
  }
  Ran run_twice(const Strings& words, const std::string& quirk = "") { return run(kPlainKeys, kPlain, words, quirk); }

  static constexpr const char* kPlainKeys = "entry = 'k'\nargs = ['x', 'y']\n";
  static constexpr const char* kPlain =
      "kernel void k(device const float* x, device float* y, POSITION) { y[i] = 2 * x[i]; }";
  Project project;
};

TEST_F(Metal, SetsFunctionConstantsOfEveryTypeByNameOrIndex) {
  const std::string source = R"(
constant bool a [[function_constant(0)]];
constant short b [[function_constant(1)]];
constant ushort c [[function_constant(2)]];
constant int d [[function_constant(3)]];
constant uint e [[function_constant(40)]];
constant half f [[function_constant(5)]];
constant float g [[function_constant(6)]];
constant int spare [[function_constant(7)]];
kernel void k(device const float* x, device float* y, POSITION) {
  const bool right = a && b == -3 && c == 65000 && d == -70000 && e == 4000000000u && float(f) == 0.5f;
  y[i] = right && !is_function_constant_defined(spare) ? g * x[i] : 0.0f;
})";
  const auto with = [&](const std::string& last) {
    return run(kPlainKeys + ("constants = { a = 'bool(1)', b = 'i16(-3)', c = 'u16(65000)', d = 'i32(-70000)', 40 = "
                             "'u32(4e9)', f = 'f16(0.5)'" +
                             last + " }"),
               source);
  };
  const Ran right = with(", 6 = 'f32(2)'");
  EXPECT_EQ(right.status(), "ok") << right.shown();
  EXPECT_THAT(with(", g = 'i32(2)'").err, AllOf(HasSubstr("spec.toml:15: "), HasSubstr("give it as f32(..)")));
  EXPECT_THAT(with("").err, HasSubstr("needs the function constant 'g'"));
  EXPECT_THAT(with(", g = 'f32(2)', h = 'f32(2)'").err, HasSubstr("function constant 'h'"));
}

TEST_F(Metal, BindsGapsStructsAndThreadgroupMemory) {
  const std::string source = R"(
struct Scale { int unused; float by; };
kernel void k(device float* y [[buffer(7)]], threadgroup float* own [[threadgroup(0)]], device const float* x [[buffer(2)]],
              constant Scale& scale [[buffer(8)]], POSITION, uint lane [[thread_position_in_threadgroup]]) {
  own[99 - lane] = x[i - lane + 99 - lane];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[i] = scale.by * own[lane];
})";
  const auto with = [&](const std::string& middle, const std::string& more = "") {
    return run("entry = 'k'\nargs = [{ value = 'x', slot = 2 }, { value = 'y', slot = 7 }, " + middle +
                   "{ struct = ['i32(0)', 'f32(2)'] }]\n" + more,
               source);
  };
  EXPECT_EQ(with("'local(401)', ").status(), "ok");
  EXPECT_EQ(with("", "shared = 400").status(), "ok");
  EXPECT_THAT(with("").err, HasSubstr("add local(BYTES)"));
  EXPECT_THAT(with("'local(2^20)', ").err, HasSubstr("bytes of threadgroup memory"));
  EXPECT_THAT(with("'local(400)', { value = 'x', slot = 30 }, ").err, HasSubstr("Metal has 31"));
}

TEST_F(Metal, InstantiatesATemplateAndListsTheFunctions) {
  const std::string source = std::string(kPlain) + R"(
template <typename T, int N> kernel void times(device const T* x, device T* y, POSITION) { y[i] = N * x[i]; })";
  const Ran ran = run("entry = 'times<float, {N}>'\nparams = { N = [2, 3] }\nargs = ['x', 'y']", source);
  EXPECT_EQ(ran.status("N=2"), "ok") << ran.shown();
  EXPECT_EQ(ran.status("N=3"), "wrong");
  EXPECT_THAT(run("entry = 'absent'", source).err, AllOf(HasSubstr("no function named 'absent'"), HasSubstr(" k")));
}

TEST_F(Metal, RefusesWhatItCannotDo) {
  const std::string keys = kPlainKeys;
  EXPECT_EQ(run(keys + "flags = ['-fno-fast-math', '-std=metal3.0', '-DA=1']", kPlain).status(), "ok");
  EXPECT_THAT(run(keys + "flags = ['-O3']", kPlain).err, HasSubstr("has no '-O3'"));
  EXPECT_THAT(run(keys + "flags = ['-std=metal9.0']", kPlain).err, HasSubstr("has no Metal 9.0"));
  EXPECT_THAT(run(keys, kPlain + std::string("// \xE9\n")).err, HasSubstr("is not UTF-8"));
  EXPECT_THAT(run("entry = 'k'\nargs = ['x', 'y', 'stream']", kPlain).err, HasSubstr("cannot pass 'stream'"));
  project.write("k.metallib", "nothing of the kind");
  EXPECT_THAT(run(keys + "source = 'k.metallib'", "").err, HasSubstr("Metal refuses k.metallib"));
}

TEST_F(Metal, ChangingAConstantGivesANewPipelineAndChangingItBackDoesNot) {
  const std::unique_ptr<Device> device = open_device(parse_device_name("metal"));
  const std::string source =
      "constant int value [[function_constant(0)]];\nkernel void k(device int* y) { y[0] = value; }";
  const Launch launch{"k", {1}, {1}, 0, {{Argument::Kind::Tensor, "y", DType::I32, 0}}};
  const Code code{
      .source = project.write("k.metal", kMetalStart + source), .constants = {"value"}, .launches = {launch}};
  const std::unique_ptr<Module> module = device->load(code, device->compile(code));
  const Block y(*device, sizeof(int));
  const Block constant(*device, sizeof(int));
  const Call call = module->bind(0, {y});
#ifdef KGAUGE_STAND_IN
  const int before = stand_in::made_so_far("MTLComputePipelineState");
#endif
  for (const int value : {5, 6, 5}) {
    device->write(constant, &value);
    ASSERT_TRUE(module->set_constant("value", constant, DType::I32));
    call();
    int found = 0;
    device->read(y, &found);
    EXPECT_EQ(found, value);
  }
#ifdef KGAUGE_STAND_IN
  EXPECT_EQ(stand_in::made_so_far("MTLComputePipelineState") - before, 2);
#endif
}

TEST_F(Metal, PutsManyDispatchesInASampleAndCanRestBetweenSamples) {
  const Ran ran = run_twice({"run", "--samples", "6", "--warmup", "0", "--pause", "0.001", "--no-roofline"});
  EXPECT_GT(ran.at()["method"]["batch"], 1) << ran.shown();
  EXPECT_THAT(ran.notes(), HasSubstr("rested for 0.001 s"));
}

#ifndef __APPLE__
TEST(MetalOffAMac, IsAbsentWithTheReasonAndItsCasesAreSkipped) {
  EXPECT_THAT(Project().run({"devices"}).json["absent"]["metal"].get<std::string>(), HasSubstr("only on macOS"));
  const Ran ran = Project().run({"run", "relu", "--device", "metal"});
  EXPECT_EQ(ran.code, 3);
  EXPECT_EQ(ran.count("skipped"), ran.json["cases"].size());
  EXPECT_THAT(ran.out, HasSubstr("only on macOS"));
}
#endif

#ifdef KGAUGE_STAND_IN
// What no real device does on request.
class MetalStandIn : public Metal {
 protected:
  Ran time_twice(const std::string& quirk) { return run_twice({"run", "--samples", "9", "--no-roofline"}, quirk); }
};

TEST_F(MetalStandIn, CallsTheWatchdogsEndATimeout) {
  const Ran ran = time_twice("watchdog");
  EXPECT_EQ(ran.at()["cause"], "timeout");
  EXPECT_THAT(ran.reason(), HasSubstr("watchdog"));
}

TEST_F(MetalStandIn, FindsAPointerToTheWrongAddressSpace) {
  const auto check = [&](const std::string& helper, const std::string& call) {
    return run(kPlainKeys,
               "float first(" + helper +
                   " const float* p) { return p[0]; }\n"
                   "kernel void k(device const float* x, device float* y, POSITION) {\n"
                   "  threadgroup float tile[100]; float own[1] = {x[i]}; tile[i % 100] = x[i]; y[i] = 2 * first(" +
                   call + "); }",
               {"check"}, "address_spaces");
  };
  const std::vector<std::pair<std::string, std::string>> spaces{
      {"device", "x + i"}, {"threadgroup", "tile + i % 100"}, {"thread", "own"}};
  for (size_t i = 0; i < spaces.size(); ++i) {
    EXPECT_EQ(check(spaces[i].first, spaces[i].second).status(), "ok");
    EXPECT_THAT(check(spaces[i].first, spaces[(i + 1) % spaces.size()].second).err, HasSubstr("no matching function"));
  }
}

TEST_F(MetalStandIn, LeavesNoObjectOnceTheDeviceIsClosed) {
  const std::map<std::string, int> before = stand_in::live_objects();
  {
    const std::unique_ptr<Device> device = open_device(parse_device_name("metal"));
    device->evict_cache();
    device->stream();
    EXPECT_NE(stand_in::live_objects(), before);
  }
  EXPECT_EQ(stand_in::live_objects(), before);
}

TEST_F(MetalStandIn, WouldSeeALeak) {
  EXPECT_THAT(run_twice({"check"}, "leak").err, HasSubstr("MTLBuffer outlived a case"));
}

TEST_F(MetalStandIn, ASampleWithNoTimestampsIsTakenAgain) {
  const Ran ran = time_twice("some_times");
  EXPECT_EQ(ran.at()["method"]["timer"], "metal-timestamps") << ran.shown();
  EXPECT_EQ(ran.at()["samples_us"].size(), 9);
  EXPECT_GT(ran.at()["time_us"]["min"], 0);
}

TEST_F(MetalStandIn, ADeviceWithNoTimestampsGetsALabelledClock) {
  const Ran ran = time_twice("no_times");
  EXPECT_EQ(ran.at()["method"]["timer"], "synchronised-host-clock") << ran.shown();
  EXPECT_THAT(ran.notes(), HasSubstr("gives no timestamps"));
}

TEST_F(MetalStandIn, AFailedCommandBufferFailsItsCase) {
  const Ran faulted = time_twice("page_fault");
  EXPECT_EQ(faulted.status(), "crashed");
  EXPECT_THAT(faulted.reason(), HasSubstr("GPU Address Fault"));
  EXPECT_THAT(time_twice("out_of_memory").err, HasSubstr("out of memory"));
}

TEST_F(MetalStandIn, CopesWithOtherMacs) {
  EXPECT_EQ(run_twice({"check"}, "macos14,headless").status(), "ok");
  EXPECT_THAT(run_twice({"check"}, "discrete").reason(), HasSubstr("no unified memory"));
  EXPECT_THAT(time_twice("hot").notes(), HasSubstr("held down by: heat"));
}

TEST_F(MetalStandIn, RunsALambdaThatEncodesItsOwnDispatch) {
  const Ran ran = project.run(
      {"run", own_executable().parent_path() / "metal_example", "--axis", "n=1024", "--samples", "6", "--no-roofline"});
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_TRUE(ran.at()["launches"].is_null());
}

TEST_F(MetalStandIn, LoadsAMetallib) {
  project.write("k.metallib", "MTLB" + replace_all(kPlain, "POSITION", kMetalPosition));
  EXPECT_EQ(run(kPlainKeys + std::string("source = 'k.metallib'"), "").status(), "ok");
}

TEST_F(MetalStandIn, FallsBackOnNominalFiguresIfTheProbesFail) {
  const Ran ran = run_twice({"run", "--samples", "6"}, "m2");
  EXPECT_EQ(ran.at()["roofline"]["peak"], 100) << ran.shown();
  EXPECT_EQ(ran.json["ceilings"][0]["nominal"], true);
  EXPECT_THAT(ran.notes(), HasSubstr("by nominal figures"));
}
#endif

TEST_F(Metal, PassesAnArrayAsInlineBytes) {
  const std::string source =
      "kernel void k(device const float* x, device float* y, constant long* steps, POSITION) "
      "{ y[i] = (steps[0] + steps[2]) * x[i * steps[1]]; }";
  const std::string keys = "entry = 'k'\nargs = ['x', 'y', { struct = ['i64(3)', 'i64(1)', 'i64(-1)'] }]\n";
  EXPECT_EQ(run(keys, source).status(), "ok");
  EXPECT_THAT(run(replace_all(keys, "i64", "i32"), source).err, HasSubstr("of i64"));
}

// Off by 2^-15 at most, which is a quarter of what the specification allows.
TEST_F(Metal, AllowsTheSineOfFastMathUnlessThatIsOff) {
  project.write("k.metal",
                fmt::format("{}kernel void k(device const float* x, device float* y, {}) "
                            "{{ y[i] = float(int(precise::sin(x[i]) * 16384 + 20000.5f) - 20000) / 16384; }}",
                            kMetalStart, kMetalPosition));
  const auto check = [&](const std::string& keys) {
    project.write("spec.toml", replace_all(kTwiceSpec, "2 * x[i]", "sin(x[i])") +
                                   "[[kernel]]\nsource = 'k.metal'\nthreads = ['n']\nblock = [256]\n" + kPlainKeys +
                                   keys);
    return project.run({"check"});
  };
  EXPECT_EQ(check("").status(), "ok");
  EXPECT_THAT(check("flags = ['-fno-fast-math']").reason(), HasSubstr("declare math = \"fast\""));
  EXPECT_EQ(check("flags = ['-fno-fast-math']\nmath = 'fast'").status(), "ok");
  EXPECT_EQ(check("math = 'precise'").status(), "wrong");
}

TEST_F(Metal, AllowsSubnormalsOfF16ToBeFlushed) {
  const auto check = [&](const std::string& least) {
    project.write("k.metal", fmt::format("{}kernel void k(device const half* x, device half* y, {}) "
                                         "{{ float v = abs(float(x[i])) < {} ? 0 : float(x[i]); y[i] = half(8 * v); }}",
                                         kMetalStart, kMetalPosition, least));
    project.write(
        "spec.toml",
        "inputs.x = { type = 'f16[1000]', fill = 'normal(0, 0.01)' }\noutputs.y = 'f16[1000]'\n"
        "reference.formula = 'y[i] = 8 * x[i]'\n[[kernel]]\nsource = 'k.metal'\nthreads = [1000]\nblock = [64]\n" +
            std::string(kPlainKeys));
    return project.run({"check"}).status();
  };
  EXPECT_EQ(check("0x1p-14f"), "ok");
  EXPECT_EQ(check("0x1p-12f"), "wrong");
}

// As MLX and candle call theirs: parameters by pointer, arrays of the batch's shape and strides, and gaps in the slots.
TEST_F(Metal, TakesABatchedProductWithItsStrides) {
  project.write("k.metal", kMetalStart + std::string(R"(
constant bool has_batch [[function_constant(10)]];
struct Params { int m, n, k; long batch_stride_d; int batch_ndim; };
kernel void k(const device float* a [[buffer(0)]], const device float* b [[buffer(1)]], device float* d [[buffer(3)]],
              const constant Params* p [[buffer(4)]], const constant int* batch_shape [[buffer(6)]],
              constant const long batch_strides[4], uint3 at [[thread_position_in_grid]]) {
  int rest = at.z;
  for (int i = p->batch_ndim - 1; has_batch && i >= 0; rest /= batch_shape[i--]) {
    a += rest % batch_shape[i] * batch_strides[i];
    b += rest % batch_shape[i] * batch_strides[p->batch_ndim + i];
  }
  float sum = 0;
  for (int i = 0; i < p->k; ++i) sum += a[at.y * p->k + i] * b[i * p->n + at.x];
  d[at.z * p->batch_stride_d + at.y * p->n + at.x] = sum;
})"));
  project.write("spec.toml", R"toml(
inputs = { a = "f32[2, 3, 5, 7]", b = "f32[4, 7, 9]" }
outputs.d = "f32[2, 3, 5, 9]"
reference.formula = "d[g,h,i,j] = sum[k](a[g,h,i,k] * b[h + 1,k,j])"
[[kernel]]
source = "k.metal"
entry = "k"
threads = [9, 5, 6]
block = [4, 4]
constants = { 10 = "bool(1)" }
args = ["a", "b + 7 * 9", { value = "d", slot = 3 }, { struct = ["i32(5)", "i32(9)", "i32(7)", "i64(45)", "i32(2)"] },
        { struct = ["i32(2)", "i32(3)"], slot = 6 }, { struct = ["i64(105)", "i64(35)", "i64(0)", "i64(63)"] }]
)toml");
  const Ran ran = project.run({"check"});
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
}

}  // namespace
}  // namespace kgauge
