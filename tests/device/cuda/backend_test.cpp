// What only CUDA has. These need a GPU.
#include "base/process.h"
#include "device/cuda/toolkit.h"
#include "support/on_backend.h"

namespace kgauge {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kTwiceKernel =
    "__global__ void twice(const float* x, float* y, int n) {\n"
    "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (i < n) y[i] = 2 * x[i];\n"
    "}\n";
constexpr const char* kGridKeys =
    "entry = 'twice'\ngrid = ['cdiv(n, 128)']\nblock = [128]\nargs = ['x', 'y', 'i32(n)']\n";

class Cuda : public testing::Test {
 protected:
  void SetUp() override { KGAUGE_SKIP_WITHOUT("cuda"); }
  Ran run(const std::string& source, const std::string& keys, const Strings& more = {}, const Strings& variables = {},
          const std::string& file = "k.cu") {
    if (!source.empty()) project.write(file, source);
    project.write("spec.toml", fmt::format("{}[[kernel]]\nsource = '{}'\n{}", kTwiceSpec, file, keys));
    Strings words{"run", "spec.toml", "--samples", "20"};
    append(words, more);
    return project.run(words, variables);
  }
  Ran run_launcher(const std::string& body, const Strings& variables = {}, const Strings& more = {}) {
    return run(fmt::format("#include <vector>\n{}void launch(float* x, float* y, int n, cudaStream_t stream) {{ {} }}",
                           kTwiceKernel, body),
               "entry = 'launch'\nargs = ['x', 'y', 'i32(n)', 'stream']", more, variables);
  }

  Project project;
};

TEST_F(Cuda, RunsAFileWithHostHeadersAndAMain) {
  const Ran ran = run(fmt::format("#include <iostream>\n{}int main() {{ std::cout << 1; }}", kTwiceKernel), kGridKeys);
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
}

// NVRTC's own cache calls into the driver, which deadlocks if that comes while CUPTI and the context are starting.
TEST_F(Cuda, StartsWhileItCompiles) {
  for (int edit = 0; edit < 4; ++edit) {
    const std::string source = fmt::format("{}__device__ int edit = {};", kTwiceKernel, edit);
    EXPECT_EQ(run(source, kGridKeys, {}, {"KGAUGE_CACHE_DIR=cache"}).status(), "ok");
  }
}

TEST_F(Cuda, RunsPtxAndCubins) {
  const Path source = project.write("k.cu", kTwiceKernel);
  for (const std::string kind : {"ptx", "cubin"}) {
    const Path product = project.path() / ("k." + kind);
    ASSERT_TRUE(run_program({{*find_nvcc(), "-arch=native", "-" + kind, source, "-o", product}}).succeeded());
    const Ran ran = run("", kGridKeys, {}, {}, "k." + kind);
    EXPECT_EQ(ran.status(), "ok") << ran.shown();
    EXPECT_EQ(run("", replace_all(kGridKeys, "i32", "i64"), {}, {}, "k." + kind).code, 2);
  }
}

TEST_F(Cuda, GivesLargeDynamicSharedMemory) {
  const std::string source = R"(__global__ void twice(const float* x, float* y, int n) {
  extern __shared__ float tile[];
  const int i = blockIdx.x * 128 + threadIdx.x;
  volatile float* slot = tile + 15000 + threadIdx.x;
  if (i < n) *slot = x[i], y[i] = 2 * *slot;
})";
  EXPECT_EQ(run(source, kGridKeys + std::string("shared = '60 * 1024'")).status(), "ok");
  EXPECT_THAT(run(source, kGridKeys + std::string("shared = '2^20'")).err, HasSubstr("dynamic shared memory"));
}

TEST_F(Cuda, SetsConstantsWithEachFill) {
  const std::string source = R"(__constant__ float values[1024];
__constant__ float factor;
__global__ void twice(float* y) { y[threadIdx.x] = factor * values[threadIdx.x]; }
)";
  const std::string keys = "args = ['y']\nconstants = { values = 'x', factor = 'f32(2)' }\n";
  const Ran kernel = run(source, keys + "entry = 'twice'\ngrid = [1]\nblock = ['n']");
  EXPECT_EQ(kernel.status(), "ok") << kernel.shown();
  const Ran launcher = run(source + "void launch(float* y) { twice<<<1, 1000>>>(y); }", keys + "entry = 'launch'");
  EXPECT_EQ(launcher.status(), "ok") << launcher.shown();
}

TEST_F(Cuda, CountsALaunchersLaunches) {
  const Ran ran =
      run_launcher("for (int i = 0; i < 4; ++i) twice<<<1, 250, 0, stream>>>(x + 250 * i, y + 250 * i, 250);");
  ASSERT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(ran.at()["launches"], 4);
  EXPECT_LT(ran.at()["busy_us"], ran.at()["span_us"]);
}

TEST_F(Cuda, CountsTheLaunchesOfAGraph) {
  const Ran ran = run_launcher(R"(
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  for (int i = 0; i < 2; ++i) twice<<<1, 500, 0, stream>>>(x + 500 * i, y + 500 * i, 500);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  cudaGraphLaunch(replay, stream);)");
  ASSERT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(ran.at()["launches"], 2);
}

TEST_F(Cuda, ReportsASideStream) {
  const Ran ran = run_launcher(R"(
  static cudaStream_t side = [] { cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking); return s; }();
  twice<<<1, 1, 0, stream>>>(x, y, 1);
  twice<<<8, 128, 0, side>>>(x + 1, y + 1, n - 1);)");
  ASSERT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(ran.at()["launches"], 2);
  EXPECT_THAT(ran.notes(), HasSubstr("side stream"));
}

TEST_F(Cuda, CallsWorkOnTheHostWrong) {
  const Ran ran = run_launcher(R"(
  std::vector<float> host(n);
  cudaMemcpy(host.data(), x, 4 * n, cudaMemcpyDeviceToHost);
  for (float& value : host) value *= 2;
  cudaMemcpy(y, host.data(), 4 * n, cudaMemcpyHostToDevice);)");
  EXPECT_EQ(ran.status(), "wrong");
  EXPECT_THAT(ran.reason(), HasSubstr("no GPU activity"));
}

TEST_F(Cuda, ReportsALaunchThatFailsInSilence) {
  const Ran ran = run_launcher("twice<<<1, 4096>>>(x, y, n);");
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, HasSubstr("check its grid"));
}

TEST_F(Cuda, LabelsTheFallbackTimer) {
  const Ran ran = run(kTwiceKernel, kGridKeys, {}, {"KGAUGE_CUDA_TIMER=events"});
  ASSERT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(ran.at()["method"]["timer"], "cuda-events");
  EXPECT_TRUE(ran.at()["launches"].is_null());
  EXPECT_THAT(ran.notes(), HasSubstr("CUDA events"));
}

TEST_F(Cuda, RecordsTheClocks) {
  const Ran ran = run(kTwiceKernel, kGridKeys);
  EXPECT_GT(ran.at()["clocks"]["core_mhz"], 0);
  EXPECT_TRUE(ran.at()["clocks"]["throttling"].is_array());
}

TEST_F(Cuda, FindsTheLineOfAStrayReadUnderTheSanitizer) {
  const Ran sound = run(kTwiceKernel, kGridKeys, {"--sanitize"});
  if (has_text(sound.err, "not installed")) GTEST_SKIP() << sound.err;
  EXPECT_EQ(sound.status(), "ok") << sound.shown();
  const Ran ran = run(replace_all(kTwiceKernel, "if (i < n)", "if (((volatile const float*)x)[i] < 99 && i < n)"),
                      kGridKeys, {"--sanitize"});
  EXPECT_EQ(ran.code, 1) << ran.shown();
  EXPECT_THAT(ran.err, AllOf(HasSubstr("Invalid __global__ read"), HasSubstr("k.cu:3")));
}

TEST_F(Cuda, LaunchesCooperativelyAndSaysWhenThatIsMissing) {
  const std::string source = R"(#include <cooperative_groups.h>
__global__ void twice(const float* x, float* y, float* t, int n) {
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) t[n - 1 - i] = x[n - 1 - i];
  cooperative_groups::this_grid().sync();
  if (i < n) y[i] = 2 * t[i];
})";
  const std::string keys = replace_all(kGridKeys, "'y',", "'y', 't',") + "scratch.t = 'f32[n]'\n";
  EXPECT_EQ(run(source, keys + "cooperative = true").status(), "ok");
  EXPECT_THAT(run(source, keys).reason(), HasSubstr("cooperative = true"));
  EXPECT_THAT(run(source, replace_all(keys, "cdiv(n, 128)", "2^20") + "cooperative = true").err,
              HasSubstr("device.units"));
}

TEST_F(Cuda, LaunchesClustersAndDependents) {
  const std::string source = R"(__global__ void twice(const float* x, float* y, int n) {
  unsigned blocks;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
  asm volatile("griddepcontrol.wait;" ::: "memory");
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) y[i] = blocks * x[i];
})";
  const std::string keys =
      kGridKeys + std::string("where = 'device.capability >= 90'\ncluster = [2]\ndependent = true");
  const Ran ran = run(source, keys);
  if (ran.status() == "skipped") GTEST_SKIP() << ran.reason();
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
  EXPECT_EQ(run(replace_all(source, "griddepcontrol.wait;", ""), keys).status(), "wrong");
}

TEST_F(Cuda, PassesATensorMap) {
  const std::string source = R"(struct alignas(64) Map { char bytes[128]; };
__global__ void twice(const __grid_constant__ Map map, float* y) {
  __shared__ alignas(128) float tile[5 * 40];
  __shared__ unsigned long long arrived;
  const unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrived);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 800;" ::"r"(barrier) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(to), "l"(&map), "r"(0), "r"(5 * blockIdx.x), "r"(barrier) : "memory");
  }
  __syncthreads();
  for (unsigned done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  y[200 * blockIdx.x + threadIdx.x] = 2 * tile[threadIdx.x];
})";
  const Ran ran = run(source,
                      "entry = 'twice'\ngrid = [5]\nblock = [200]\nwhere = 'device.capability >= 90'\n"
                      "args = [{ tma = 'x', shape = [25, 40], box = [5, 40] }, 'y']");
  if (ran.status() == "skipped") GTEST_SKIP() << ran.reason();
  EXPECT_EQ(ran.status(), "ok") << ran.shown();
}

TEST_F(Cuda, TracesEachKernelOfAWorkerUnderItsOwnName) {
  const Ran ran = project.run({"explain", repository("benchmarks/slow/transpose.toml"),
                               repository("benchmarks/slow/sum.toml"), "--no-counters", "--no-roofline"});
  ASSERT_GT(ran.count("ok"), 10) << ran.shown();
  for (const nlohmann::json& c : ran.json["cases"])
    EXPECT_FALSE(c["profile"]["kernels"][0]["sites"].empty()) << c["id"];
}

TEST_F(Cuda, GivesASecondOpinionAndTheHostsTime) {
  const Ran ran =
      run_launcher("twice<<<8, 128, 0, stream>>>(x, y, n); for (clock_t t = clock(); clock() - t < 200;) {}");
  EXPECT_EQ(ran.at()["method"]["timer"], "cupti");
  EXPECT_EQ(ran.at()["second_opinion"]["timer"], "cuda-events");
  EXPECT_THAT(ran.notes(), HasSubstr("the host would set the pace"));
}

}  // namespace
}  // namespace kgauge
