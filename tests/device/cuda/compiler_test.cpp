// Compiling needs the toolkit and no GPU.
#include "device/cuda/compiler.h"

#include <gmock/gmock.h>

#include "base/embedded.h"
#include "base/process.h"
#include "device/cuda/module.h"
#include "device/cuda/toolkit.h"
#include "formula/emit.h"
#include "spec/expand.h"
#include "support/errors.h"
#include "support/project.h"
#include "verify/bench.h"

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
  static Case first_case(const std::string& target, const std::string& filter) {
    return expand_spec(load_target(target).at(0), absent_device(parse_device_name("cuda"), ""), {filter}).at(0);
  }
  CudaBinary compile(const std::string& source, const std::string& entry) {
    return compile_for_cuda({.source = folder_.write("my kernel.cu", source),
                             .folder = folder_.path(),
                             .launches = {{.entry = entry, .grid = {1}, .block = {1}}}},
                            kHopper);
  }

 private:
  TempFolder folder_;
};

TEST_F(CudaCompiler, TakesNvrtcForPlainDeviceCode) {
  const CudaBinary binary =
      compile("template <typename T> __global__ void k(T* __restrict__ x) { *x = 1; }", "k<__half>");
  EXPECT_EQ(binary.builder, "nvrtc");
  EXPECT_THAT(binary.image, StartsWith(kElf));
  EXPECT_EQ(kernel_name_of(binary.symbols.at(0)), "k<__half>");
}

// NVRTC's own cache would load the driver and start it, and that can deadlock beside CUPTI.
TEST_F(CudaCompiler, LeavesTheDriverAlone) {
  const TempFolder folder;
  const Path driver =
      folder.write("driver.cpp", "#include <cstdlib>\n__attribute__((constructor)) void loaded() { std::_Exit(9); }");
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

TEST_F(CudaCompiler, KnowsHoppersOwnInstructions) {
  EXPECT_EQ(compile(R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })", "k").builder, "nvrtc");
}

TEST_F(CudaCompiler, ReportsTheUsersLine) {
  EXPECT_THAT(error_of([&] { compile("\n__global__ void k() { missing(); }", "k"); }),
              HasSubstr("my kernel.cu:2: error"));
}

TEST_F(CudaCompiler, BuildsTheSuitesAndTheirReferences) {
  for (const auto& [target, filter] : {std::pair<std::string, std::string>{"relu", "*T=bf16"},
                                       {"gemm", "tiled"},
                                       {"gemm", "cublas"},
                                       {repository("examples/rmsnorm"), "block"}}) {
    const Case c = first_case(target, filter);
    EXPECT_THAT(compile_for_cuda(c.codes.at(0), kHopper).image, StartsWith(kElf)) << c.id;
    EXPECT_THAT(compile_cuda_routines(emit_source(plan_stages(formula_of(c))), kHopper), StartsWith(kElf)) << c.id;
  }
}

TEST_F(CudaCompiler, BuildsItsOwnKernels) {
  for (const std::string& source : {verifier_routines(), embedded_source("device/cuda/kernels/support.cu")})
    EXPECT_THAT(compile_cuda_routines(source, kHopper), StartsWith(kElf));
}

}  // namespace
}  // namespace kgauge
