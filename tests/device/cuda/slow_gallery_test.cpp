// The rules that need no counters, on the machine code of benchmarks/slow. There is no GPU, so the times are made up.
#include <gmock/gmock.h>

#include "base/process.h"
#include "device/cuda/compiler.h"
#include "device/cuda/machine_code.h"
#include "device/cuda/module.h"
#include "device/cuda/occupancy.h"
#include "device/cuda/toolkit.h"
#include "explain/explain.h"
#include "roofline/bound.h"
#include "roofline/store.h"
#include "spec/expand.h"
#include "spec/suites.h"
#include "support/h100.h"
#include "support/project.h"
#include "support/variable.h"

namespace kgauge {
namespace {

// As if it had run at a quarter of the roof without tensor cores, which leaves room for any finding.
Result explained_without_gpu(Case c, const DeviceInfo& device) {
  Code& code = c.implementation.codes.at(0);
  code.explained = true;
  const Artifact artifact = compile_for_cuda(code, {.capability = 90});
  const Launch& launch = code.launches.at(0);
  Result result = result_for(c);
  result.status = Status::Ok;
  Resources kernel = artifact.facts.kernels.at(0);
  const std::string name = kernel_name_of(cuda_binary_of(code, artifact).symbols.at(0));
  for (const Resources& each : artifact.facts.kernels) kernel = each.name == name ? each : kernel;
  kernel.shared_bytes = launch.shared_bytes;
  kernel.block_threads = element_count(launch.block);
  kernel.blocks = element_count(launch.grid);
  result.resources = {with_occupancy(kernel, h100_limits<cudaOccDeviceProp>())};
  for (const CompiledFunction& function : artifact.facts.listing.functions) {
    if (function.name == name) add_sites(result.profile.emplace().kernel(name).sites, function, {});
  }
  const Ceilings& ceilings = nominal_ceilings("h100");
  Work work = work_of(c, result, false);
  std::erase_if(work.units, [](const std::string& unit) { return unit.starts_with("tensor_"); });
  const double time_us = 4 * bound_of(work, ceilings).bound_us;
  result.timing = {.median_us = time_us, .busy_us = time_us};
  result.roofline = roofline_of(c, result, ceilings, true);
  explain(c, result, device, ceilings);
  return result;
}

// Zero if no line of the file is marked for this kernel.
int planted_line(const std::string& file, const std::string& label) {
  const Strings lines = split(try_read_file(file).value_or(""), '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    const size_t at = lines[i].find("// planted:");
    if (at != std::string::npos && contains(words_in(lines[i].substr(at)), label)) return static_cast<int>(i) + 1;
  }
  return 0;
}

class CudaCompilerOnSlowKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!find_nvcc() || nvdisasm_program().empty()) GTEST_SKIP() << "nvcc or nvdisasm is not installed";
  }

 private:
  ScopedVariable python_{"KGAUGE_PYTHON", own_executable().parent_path() / "python/bin/python"};
};

TEST_P(CudaCompilerOnSlowKernels, ShowsThePlantedCauseAndClearsTheTwin) {
  // The other kernels' causes show only when they run.
  const Strings visible{"too-few-blocks.grid",
                        "too-few-blocks.rows",
                        "low-occupancy.workspace",
                        "low-occupancy.small",
                        "tail.waves",
                        "narrow-loads.halves",
                        "narrow-loads.bytes",
                        "rereads.naive",
                        "rereads.single",
                        "spills.cap",
                        "spills.array",
                        "no-tensor-cores.f16",
                        "no-tensor-cores.bf16",
                        "atomics.global",
                        "atomics.shared",
                        "f64-arithmetic.accumulator",
                        "f64-arithmetic.constants"};
  DeviceChoice device = absent_device(parse_device_name("cuda"), "");
  device.info = h100_info();
  int seen = 0;
  for (const Case& c :
       expand_spec(load_target(repository("benchmarks/slow/" + GetParam() + ".toml")).at(0), device).cases) {
    if (c.implementation.codes.empty() || c.implementation.has_host_code()) continue;
    const bool is_slow = format_scope(c.variant) == "slow=1";
    if (is_slow && !contains(visible, c.kernel)) continue;
    const Strings parts = split(c.kernel, '.');
    const std::vector<Finding> findings = explained_without_gpu(c, device.info).findings.value();
    Strings causes;
    for (const Finding& finding : findings) causes.emplace_back(name_of(finding.cause));
    ++seen;
    if (!is_slow) {
      EXPECT_THAT(causes, testing::Not(testing::Contains(parts[0]))) << c.id;
    } else if (causes.empty() || causes[0] != parts[0]) {
      ADD_FAILURE() << c.id << " has: " << join(causes, " ");
    } else if (const Location& where = findings[0].where; !where.file.empty()) {
      EXPECT_NEAR(where.line, planted_line(where.file, parts[1]), 2) << c.id;
    }
  }
  EXPECT_GE(seen, 2);
}

INSTANTIATE_TEST_SUITE_P(CudaCompiler, CudaCompilerOnSlowKernels,
                         testing::Values("affine", "distance", "gelu", "gemm", "gemm_half", "maximum", "sum",
                                         "transpose"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace kgauge
