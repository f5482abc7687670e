// Compiling needs the toolkit and no GPU.
#include "device/cuda/compiler.h"

#include <gmock/gmock.h>

#include "base/embedded.h"
#include "base/process.h"
#include "device/cuda/kernels/signature.h"
#include "device/cuda/module.h"
#include "device/cuda/toolkit.h"
#include "formula/emit.h"
#include "formula/formulas.h"
#include "spec/expand.h"
#include "spec/suites.h"
#include "support/errors.h"
#include "support/project.h"
#include "verify/context.h"

namespace kgauge {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr CudaTarget kHopper{.capability = 90};
constexpr const char* kElf = "\177ELF";

class CudaCompiler : public testing::Test {
 protected:
  void SetUp() override {
    if (!find_nvcc()) GTEST_SKIP() << "nvcc is not installed";
  }
  CudaBinary compile(const std::string& source, const std::string& entry, const CudaTarget& target = kHopper) {
    const Code code{.source = folder_.write("my kernel.cu", source),
                    .folder = folder_.path(),
                    .launches = {{.entry = entry, .grid = {1}, .block = {1}}}};
    return cuda_binary_of(code, compile_for_cuda(code, target));
  }

 private:
  TempFolder folder_;
};

TEST(CudaSignature, NamesTheDTypeThatEachPointerHolds) {
  const signature::Of<void (*)(const double*, float*, __half*, __nv_bfloat16*, const int*, unsigned*, int64_t*, char*,
                               int)>
      described;
  std::vector<std::optional<DType>> found;
  for (const int letters : described.pointees) found.push_back(dtype_of_letters(letters));
  EXPECT_THAT(found, testing::ElementsAre(DType::F64, DType::F32, DType::F16, DType::BF16, DType::I32, DType::U32,
                                          DType::I64, std::nullopt, std::nullopt, std::nullopt));
}

TEST_F(CudaCompiler, TakesNvrtcForPlainDeviceCode) {
  const CudaBinary binary =
      compile("template <typename T> __global__ void k(T* __restrict__ x) { *x = 1; }", "k<__half>");
  EXPECT_EQ(binary.builder, "nvrtc");
  EXPECT_THAT(binary.image, StartsWith(kElf));
  EXPECT_EQ(kernel_name_of(binary.symbols.at(0)), "k<__half>");
}

// NVRTC's own cache would start the driver, and that can deadlock beside CUPTI.
TEST_F(CudaCompiler, LeavesTheDriverAlone) {
  const TempFolder folder;
  const Path driver = folder.write("driver.cpp", R"(#include <cstdlib>
extern "C" int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
extern "C" void cuInit() { std::_Exit(9); }
extern "C" void cuGetProcAddress_v2() { std::_Exit(9); })");
  ASSERT_TRUE(run_program({{"c++", "-shared", "-fPIC", driver, "-o", folder.path() / "libcuda.so.1"}}).succeeded());
  const Finished finished =
      run_program({{own_executable(), "--gtest_filter=CudaCompiler.TakesNvrtcForPlainDeviceCode"},
                   folder.path(),
                   {"LD_LIBRARY_PATH=" + folder.path().string() + ":" + environment("LD_LIBRARY_PATH", "."),
                    "KGAUGE_CACHE_DIR=cache"}});
  EXPECT_THAT(finished.output, HasSubstr("PASSED  ] 1 test"));
}

TEST_F(CudaCompiler, TakesNvccForAFileWithHostCode) {
  const CudaBinary binary = compile(
      "#include <cstdio>\nnamespace my { template <int N> __global__ void k(float* x) { *x = N; } }\n"
      "int main() { std::puts(\"\"); my::k<1><<<1, 1>>>(nullptr); }",
      "my::k<4>");
  EXPECT_EQ(binary.builder, "nvcc");
  EXPECT_EQ(kernel_name_of(binary.symbols.at(0)), "my::k<4>");
}

TEST_F(CudaCompiler, TakesAFileWhoseHostCodeHasADeviceLambda) {
  EXPECT_EQ(
      compile("#include <cstdio>\n__global__ void k() {}\ntemplate <typename F> __global__ void each(F f) { f(); }\n"
              "int main() { each<<<1, 1>>>([] __device__() {}); }",
              "k")
          .builder,
      "nvcc");
}

TEST_F(CudaCompiler, KnowsHoppersOwnInstructions) {
  EXPECT_EQ(compile(R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })", "k").builder, "nvrtc");
}

TEST_F(CudaCompiler, ReportsTheUsersLine) {
  EXPECT_THAT(error_of([&] { compile("\n__global__ void k() { missing(); }", "k"); }),
              HasSubstr("my kernel.cu:2: error"));
}

// Kernels must not fall back to nvcc, which a user may lack.
TEST_F(CudaCompiler, BuildsEachKernelOfTheSuitesAndItsReference) {
  Strings targets = suite_names();
  targets.push_back(repository("examples/rmsnorm"));
  std::map<std::string, Case> cases;
  for (const std::string& target : targets) {
    for (const Spec& spec : load_target(target)) {
      for (const Case& c : expand_spec(spec, absent_device(parse_device_name("cuda"), "")).cases) {
        const Value* format = find_value(c.axes, "Q");
        const bool own_path = c.benchmark == "quant_matvec";
        if (!c.implementation.codes.empty())
          cases.try_emplace(c.benchmark + c.kernel + (own_path ? format_value(*format) : ""), c);
      }
    }
  }
  for (const auto& [key, c] : cases) {
    for (const Code& code : c.implementation.codes)
      EXPECT_EQ(cuda_binary_of(code, compile_for_cuda(code, kHopper)).builder, code.on_host() ? "nvcc" : "nvrtc")
          << c.id;
    EXPECT_THAT(compile_cuda_routines(emit_source(plan_stages(formula_of(*c.problem))), kHopper), StartsWith(kElf))
        << c.id;
  }
}

TEST_F(CudaCompiler, BuildsTheFormsOfFormulasThatNoSuiteHas) {
  const Formula formula = formula_over("x = f32[64]; h = u64[64]; z = c64[64] -> y = c64[64]; b = i32[8]", R"(
a[i] = exp2(x[i]) + expm1(x[i]) + log1p(x[i]) + softplus(x[i]) + atan2(x[i], 2) + cast(f8e4m3, x[i]) + (floor(x[i]) & 3)
r[t] = where(t > 0, r[t - 1], 0) * sort[j](a[j], t) + prod[j if j >= t](x[j]) + argmax[j](h[j] >> 3) + max[j](h[j] % 7)
loss = sum[t](max(r[t], 0))
da = grad(loss, a)
y[k] = fft[j](z[j] * da[j], k)
b[floor(x[i])] += 1)");
  EXPECT_THAT(compile_cuda_routines(emit_source(plan_stages(formula)), kHopper), StartsWith(kElf));
}

TEST_F(CudaCompiler, BuildsTheProbesForEachGeneration) {
  for (const int capability : {75, 80, 89, 90}) {
    EXPECT_EQ(compile(embedded_source("device/cuda/kernels/probes.cu"), "probe_tensor_f16", {capability}).builder,
              "nvrtc")
        << capability;
  }
}

TEST_F(CudaCompiler, BuildsItsOwnKernels) {
  for (const std::string& source : {verifier_routines(), embedded_source("device/cuda/kernels/support.cu")})
    EXPECT_THAT(compile_cuda_routines(source, kHopper), StartsWith(kElf));
}

// The packages that PyTorch brings to the Python tests. They have no nvcc, and PATH is emptied of the system's.
TEST(CudaFromPip, BuildsKernelsAndTheChecksWithNoToolkit) {
  const Path python = own_executable().parent_path() / "python/bin/python";
  if (!is_file(python)) GTEST_SKIP() << "the Python tests' packages are not installed";
  const TempFolder folder;
  const Finished finished = run_program({{own_executable(), "--gtest_filter=CudaWithoutNvcc.*"},
                                         folder.path(),
                                         {"KGAUGE_CUDA_TOOLKIT=pip", "KGAUGE_PYTHON=" + python.string(),
                                          "PATH=/nowhere", "LD_LIBRARY_PATH=", "KGAUGE_CACHE_DIR=cache"}});
  EXPECT_THAT(finished.output, HasSubstr("PASSED  ] 1 test")) << finished.output;
}

class CudaWithoutNvcc : public CudaCompiler {
 protected:
  void SetUp() override {
    if (environment("KGAUGE_CUDA_TOOLKIT") != "pip") GTEST_SKIP() << "CudaFromPip runs this, with the toolkit hidden";
  }
};

TEST_F(CudaWithoutNvcc, BuildsKernelsAndSaysWhatElseItWouldNeed) {
  EXPECT_THAT(toolkit().root.string(), HasSubstr("site-packages"));
  EXPECT_TRUE(find_toolkit_library("cupti"));
  EXPECT_EQ(compile("#include <cooperative_groups.h>\ntemplate <typename T> __global__ void k(T* x) { *x = 1; }",
                    "k<__nv_bfloat16>")
                .builder,
            "nvrtc");
  EXPECT_THAT(compile_cuda_routines(verifier_routines(), kHopper), StartsWith(kElf));
  EXPECT_THAT(error_of([&] { compile("#include <cstdio>\n__global__ void k() {}", "k"); }), HasSubstr("kgauge[nvcc]"));
}

}  // namespace
}  // namespace kgauge
