// Faults of CUDA kernels that a launch on an idle GPU would hide.
#include <gmock/gmock.h>

#include "device/backend.h"
#include "support/project.h"

namespace kgauge {
namespace {

using testing::HasSubstr;

class CudaQuietLaunch : public testing::Test {
 protected:
  void SetUp() override { KGAUGE_SKIP_WITHOUT("cuda"); }

  Ran check(const std::string& source, const std::string& keys, const Strings& flags = {}) {
    project.write("k.cu", source);
    project.write("spec.toml",
                  "inputs = { x = 'f32[128]', w = 'f32[128]' }\noutputs = { y = 'f32[128]' }\n"
                  "reference.formula = 'y[i] = x[127 - i] * w[i]'\n[[kernel]]\nsource = 'k.cu'\n" +
                      keys);
    Strings words{"check", "spec.toml"};
    append(words, flags);
    return project.run(words);
  }
  Ran check_kernel(const std::string& body, const Strings& flags = {}) {
    return check(
        "__global__ void k(const float* x, const float* w, float* y, volatile float* spare) {\n"
        "__shared__ volatile float tile[160]; const int t = threadIdx.x;\n" +
            body + "}",
        "entry = 'k'\ngrid = [1]\nblock = [128]\nargs = ['x', 'w', 'y', 'spare']\nscratch.spare = 'f32[128]'", flags);
  }

  Project project;
};

TEST_F(CudaQuietLaunch, FindsAReadOfSharedMemoryThatNothingWrote) {
  EXPECT_EQ(check_kernel("y[t] = x[127 - t] * w[t] + tile[t];").status(), "wrong");
}

TEST_F(CudaQuietLaunch, RunsTheFurtherToolsOfTheSanitizer) {
  const std::string sound = "tile[t] = x[t]; __syncthreads(); y[t] = tile[127 - t] * w[t];";
  const Ran ran = check_kernel(sound, {"--sanitize"});
  EXPECT_THAT(ran.at()["checks"].get<Strings>(), testing::IsSupersetOf({"racecheck", "synccheck", "initcheck"}))
      << ran.shown();
  EXPECT_THAT(check_kernel(sound + "tile[128 + t % 32] = t;", {"--sanitize"}).reason(), HasSubstr("racecheck found"));
  EXPECT_THAT(check_kernel(sound + "spare[t] = spare[t];", {"--sanitize"}).reason(), HasSubstr("initcheck found"));
}

TEST_F(CudaQuietLaunch, PutsADependentLaunchBehindAProducer) {
  if (shared_device(parse_device_name("cuda")).info().capability < 90) GTEST_SKIP() << "this needs Hopper";
  const auto with = [&](const std::string& body, const std::string& keys = "") {
    return check(
        "#include <cuda_runtime.h>\n#define WAIT cudaGridDependencySynchronize();\n"
        "__global__ void k(const volatile float* x, const volatile float* w, float* y) { const int t = threadIdx.x; " +
            body + R"( }
void launch(const float* x, const float* w, float* y, cudaStream_t stream) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(128), 0, stream, &early, 1};
  cudaLaunchKernelEx(&config, k, x, w, y);
})",
        "entry = 'launch'\nargs = ['x', 'w', 'y', 'stream']\n" + keys);
  };
  EXPECT_EQ(with("WAIT y[t] = x[127 - t] * w[t];").status(), "ok");
  EXPECT_EQ(with("y[t] = x[127 - t] * w[t];").at()["cause"], "race");
  const std::string prefetching = "const float weight = w[t]; WAIT y[t] = x[127 - t] * weight;";
  EXPECT_EQ(with(prefetching).at()["cause"], "early-read");
  EXPECT_EQ(with(prefetching, "early_inputs = ['w']").status(), "ok");
}

}  // namespace
}  // namespace kgauge
