#include "device/cuda/machine_code.h"

#include <gmock/gmock.h>

#include "base/process.h"
#include "device/cuda/compiler.h"
#include "device/cuda/occupancy.h"
#include "device/cuda/profiling.h"
#include "device/cuda/toolkit.h"
#include "support/h100.h"
#include "support/project.h"
#include "support/variable.h"

namespace kgauge {
namespace {

TEST(Ptxas, GivesItsFiguresAndLeavesItsWarnings) {
  std::string log = R"(ptxas warning : too much
ptxas info    : Compiling entry function '_Z1kPf' for 'sm_90a'
ptxas info    : Function properties for _Z1kPf
    72 bytes stack frame, 64 bytes spill stores, 128 bytes spill loads
ptxas info    : Used 168 registers, used 1 barriers, 4096 bytes smem
ptxas info    : Function properties for _Z6helperf
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads)";
  const Resources expected{.name = "k", .registers = 168, .spill_bytes = 64, .local_bytes = 72};
  EXPECT_TRUE(take_ptxas_figures(log) == std::vector{expected});
  EXPECT_EQ(log, "ptxas warning : too much");
}

TEST(CudaCompilerFigures, ComeFromEachBuilderAndFromTheCacheAndStayOutOfTheLog) {
  if (!find_nvcc()) GTEST_SKIP() << "nvcc is not installed";
  const ScopedVariable python("KGAUGE_PYTHON", own_executable().parent_path() / "python/bin/python");
  const TempFolder folder;
  const std::string kernel =
      "__global__ void k(int* x) { int a[99]; for (int i = 0; i < 99; ++i) a[i] = x[i]; *x = a[x[99]]; }\n";
  for (const auto& [more, launch] : {std::pair{"", Launch{.entry = "k", .grid = {1}, .block = {1}}},
                                     {"#include <cstdio>", Launch{.entry = "k", .grid = {1}, .block = {1}}},
                                     {"void f() { k<<<1, 1>>>(nullptr); }", Launch{.entry = "f"}}}) {
    const Code code{.source = folder.write(fmt::format("k{}.cu", std::strlen(more)), kernel + more),
                    .folder = folder.path(),
                    .launches = {launch},
                    .explained = !nvdisasm_program().empty()};
    for (int time = 0; time < 2; ++time) {
      const Artifact artifact = compile_for_cuda(code, {.capability = 90});
      ASSERT_EQ(artifact.facts.kernels.size(), 1) << more;
      EXPECT_GE(artifact.facts.kernels[0].local_bytes, 396);
      EXPECT_EQ(trim(artifact.log), "");
      if (!code.explained) continue;
      ASSERT_EQ(artifact.facts.listing.functions.size(), 1) << more;
      EXPECT_EQ(artifact.facts.listing.functions[0].instructions.back().where.file, code.source);
    }
  }
}

TEST(Sass, ChargesAStallToTheLoadThatIsWaitedFor) {
  const std::vector<CompiledFunction> functions =
      read_sass(R"(
.text._Z1kPf:
	//## File "/cuda/half.h", line 900 inlined at "/my/k.cu", line 3
	//## File "/my/k.cu", line 3
        /*0000*/                   LDG.E.128 R4, desc[UR4][R2.64] ;
.L_x_0:
	//## File "/my/k.cu", line 4
        /*0010*/                   LDG.E.U16 R8, desc[UR4][R2.64+0x10] ;
	//## File "/my/k.cu", line 9
        /*0020*/                   FADD R9, R6, R9 ;
        /*0030*/               @P0 BRA `(.L_x_0) ;
)",
                [](const std::string& path) { return path.starts_with("/my/") ? path : ""; });
  ASSERT_EQ(functions.size(), 1);
  std::vector<Site> sites;
  add_sites(sites, functions[0], {{0x20, {.running = 2, .memory = 50}}});
  Strings seen;
  for (const Site& site : sites)
    seen.push_back(
        fmt::format("{} {} {} {} {}", site.line, name_of(site.kind), site.bytes, site.depth, site.samples.total()));
  EXPECT_THAT(seen, testing::ElementsAre("3 global-load 16 0 50", "4 global-load 2 1 0", "9 arithmetic 0 1 2",
                                         "9 branch 0 1 0"));
}

TEST(Occupancy, NamesItsLimitAndCountsWaves) {
  const auto of = [](int64_t registers, int64_t shared_bytes, int64_t threads) {
    const Resources r =
        with_occupancy({.registers = registers, .shared_bytes = shared_bytes, .block_threads = threads, .blocks = 330},
                       h100_limits<cudaOccDeviceProp>());
    return fmt::format("{} {} {} {} {}", r.blocks_per_unit.value(), r.occupancy.value(), r.occupancy_limit,
                       r.waves.value(), r.tail.value());
  };
  EXPECT_EQ(of(32, 0, 1024), "2 1 warps 1.25 0.375");
  EXPECT_EQ(of(128, 0, 256), "2 0.25 registers 1.25 0.375");
  EXPECT_EQ(of(32, 100 << 10, 128), "2 0.125 shared-memory 1.25 0.375");
  EXPECT_EQ(of(32, 0, 32), "32 0.5 blocks 0.078125 0.921875");
}

TEST(CudaCompilerCounters, ExistOnEachGenerationAndTakeFewPasses) {
  if (!find_toolkit_library("cupti")) GTEST_SKIP() << "CUPTI is not installed";
  for (const char* chip : {"TU102", "GA100", "GA102", "AD102", "GH100", "GB100", "GB202"}) {
    const CounterPlan plan = plan_counters(chip);
    // DRAM's bytes have two spellings, of which a chip knows one.
    EXPECT_THAT(plan.absent, testing::AllOf(testing::SizeIs(2), testing::Each(testing::StartsWith("dram__bytes"))))
        << chip;
    EXPECT_LE(plan.passes, 7) << chip;
  }
}

}  // namespace
}  // namespace kgauge
