#include <cmath>
#include <set>

#include "device/cuda/profiling.h"
#include "device/cuda/toolkit.h"

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

// clang-format off
#define KGAUGE_COUNTER_FUNCTIONS(X) \
  X(cuptiProfilerInitialize) X(cuptiProfilerDeInitialize) X(cuptiDeviceGetChipName) \
  X(cuptiProfilerGetCounterAvailability) X(cuptiProfilerHostInitialize) X(cuptiProfilerHostDeinitialize) \
  X(cuptiProfilerHostGetMetricProperties) X(cuptiProfilerHostConfigAddMetrics) X(cuptiProfilerHostGetConfigImageSize) \
  X(cuptiProfilerHostGetConfigImage) X(cuptiProfilerHostGetNumOfPasses) X(cuptiProfilerHostEvaluateToGpuValues) \
  X(cuptiRangeProfilerEnable) X(cuptiRangeProfilerDisable) X(cuptiRangeProfilerGetCounterDataSize) \
  X(cuptiRangeProfilerCounterDataImageInitialize) X(cuptiRangeProfilerSetConfig) X(cuptiRangeProfilerStart) \
  X(cuptiRangeProfilerStop) X(cuptiRangeProfilerDecodeData) X(cuptiRangeProfilerGetCounterDataInfo)
// clang-format on
// Each of these structs starts with its size.
#define KGAUGE_PARAMS(Type, ...) \
  CUpti_##Type##_Params { CUpti_##Type##_Params_STRUCT_SIZE, nullptr __VA_OPT__(, ) __VA_ARGS__ }

namespace kgauge {
namespace {

struct CounterApi {
  KGAUGE_COUNTER_FUNCTIONS(KGAUGE_DECLARE)
};

const CounterApi& counter_api() {
  static const CounterApi loaded = [] {
    const auto library = find_toolkit_library("cupti");
    if (!library) fail({}, "CUPTI is not installed; {}", how_to_install_cuda());
    CounterApi api;
    KGAUGE_COUNTER_FUNCTIONS(KGAUGE_REQUIRE)
    return api;
  }();
  return loaded;
}

// Returns the params, as the function left them.
template <typename Params>
Params call_cupti(CUptiResult (*function)(Params*), Params params) {
  check_profiling(function(&params));
  return params;
}

// Over a kernel's launches, amounts add up and shares are averaged by time.
struct CounterSource {
  std::string metric;
  std::function<double&(Counters&)> field;
  double scale = 1;
  bool is_share = false;
};

std::vector<CounterSource> counter_sources() {
  std::vector<CounterSource> all;
  const auto amount = [&](double Counters::*member, const std::string& metric, double scale = 1) {
    all.push_back({metric + ".sum", [member](Counters& c) -> double& { return c.*member; }, scale});
  };
  const auto share = [&](double Counters::*member, const std::string& metric, double scale) {
    all.push_back({metric, [member](Counters& c) -> double& { return c.*member; }, scale, true});
  };
  const auto of_peak = [&](double Utilisation::*member, const std::string& metric) {
    all.push_back({metric + ".pct_of_peak_sustained_elapsed",
                   [member](Counters& c) -> double& { return c.utilisation.*member; }, 0.01, true});
  };
  amount(&Counters::time_us, "gpu__time_duration", 0.001);
  for (const char* read : {"dram__bytes_read", "dram__bytes_op_read"}) amount(&Counters::dram_read_bytes, read);
  for (const char* write : {"dram__bytes_write", "dram__bytes_op_write"}) amount(&Counters::dram_write_bytes, write);
  amount(&Counters::l2_read_bytes, "lts__t_sectors_srcunit_tex_op_read", kSectorBytes);
  amount(&Counters::l2_write_bytes, "lts__t_sectors_srcunit_tex_op_write", kSectorBytes);
  amount(&Counters::load_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_ld");
  amount(&Counters::load_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld");
  amount(&Counters::store_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_st");
  amount(&Counters::store_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_st");
  amount(&Counters::local_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_ld");
  amount(&Counters::local_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_st");
  amount(&Counters::atomic_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_atom");
  amount(&Counters::atomic_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_red");
  amount(&Counters::shared_wavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared");
  amount(&Counters::shared_atomic_wavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom");
  amount(&Counters::bank_conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld");
  amount(&Counters::bank_conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st");
  amount(&Counters::instructions, "smsp__inst_executed");
  share(&Counters::active_lanes, "smsp__thread_inst_executed_per_inst_executed.ratio", 1 / kWarpThreads);
  share(&Counters::occupancy, "sm__warps_active.avg.pct_of_peak_sustained_active", 0.01);
  share(&Counters::active_units, "sm__cycles_active.avg.pct_of_peak_sustained_elapsed", 0.01);
  of_peak(&Utilisation::dram, "dram__bytes.avg");
  of_peak(&Utilisation::l2, "lts__t_sectors.avg");
  of_peak(&Utilisation::l1, "l1tex__data_pipe_lsu_wavefronts.avg");
  of_peak(&Utilisation::issue, "smsp__issue_active.avg");
  of_peak(&Utilisation::fma, "sm__pipe_fma_cycles_active.avg");
  of_peak(&Utilisation::alu, "sm__pipe_alu_cycles_active.avg");
  of_peak(&Utilisation::f64, "sm__pipe_fp64_cycles_active.avg");
  of_peak(&Utilisation::tensor, "sm__pipe_tensor_cycles_active.avg");
  of_peak(&Utilisation::special, "sm__inst_executed_pipe_xu.avg");
  of_peak(&Utilisation::atomic, "lts__d_atomic_input_cycles_active.max");
  for (const char* reason : {"selected", "not_selected", "long_scoreboard", "lg_throttle", "drain", "short_scoreboard",
                             "mio_throttle", "barrier", "math_pipe_throttle", "wait"}) {
    all.push_back({fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio", reason),
                   [member = stall_named(reason)](Counters& c) -> double& { return c.stalls.*member; }, 1, true});
  }
  return all;
}

// CUPTI's half that runs on the host: it schedules the counters in passes, and turns their values into metrics.
class CounterHost {
 public:
  CounterHost(const std::string& chip, const uint8_t* availability) {
    const CounterApi& api = counter_api();
    object_ = {call_cupti(api.cuptiProfilerHostInitialize,
                          KGAUGE_PARAMS(Profiler_Host_Initialize, CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip.c_str(),
                                        availability))
                   .pHostObject,
               [&api](CUpti_Profiler_Host_Object* object) {
                 auto params = KGAUGE_PARAMS(Profiler_Host_Deinitialize, object);
                 api.cuptiProfilerHostDeinitialize(&params);
               }};
    for (CounterSource& source : counter_sources()) {
      auto params = KGAUGE_PARAMS(Profiler_Host_GetMetricProperties, object_.get(), source.metric.c_str());
      const bool is_known = api.cuptiProfilerHostGetMetricProperties(&params) == CUPTI_SUCCESS;
      (is_known ? plan.metrics : plan.absent).push_back(source.metric);
      if (is_known) sources_.push_back(std::move(source));
    }
    for (const std::string& metric : plan.metrics) names.push_back(metric.c_str());
    // Added one by one, each would get a pass of its own.
    call_cupti(api.cuptiProfilerHostConfigAddMetrics,
               KGAUGE_PARAMS(Profiler_Host_ConfigAddMetrics, object_.get(), names.data(), names.size()));
    config.resize(call_cupti(api.cuptiProfilerHostGetConfigImageSize,
                             KGAUGE_PARAMS(Profiler_Host_GetConfigImageSize, object_.get()))
                      .configImageSize);
    call_cupti(api.cuptiProfilerHostGetConfigImage,
               KGAUGE_PARAMS(Profiler_Host_GetConfigImage, object_.get(), config.size(), config.data()));
    plan.passes = call_cupti(api.cuptiProfilerHostGetNumOfPasses,
                             KGAUGE_PARAMS(Profiler_Host_GetNumOfPasses, config.size(), config.data()))
                      .numOfPasses;
  }

  // Range i is of launch i.
  std::map<std::string, Counters> evaluate(const std::vector<uint8_t>& data, const Strings& launches, int64_t calls) {
    std::map<std::string, Counters> all;
    std::vector<double> values(names.size());
    for (size_t range = 0; range < launches.size(); ++range) {
      call_cupti(counter_api().cuptiProfilerHostEvaluateToGpuValues,
                 KGAUGE_PARAMS(Profiler_Host_EvaluateToGpuValues, object_.get(), data.data(), data.size(), range,
                               names.data(), names.size(), values.data()));
      const double time_us = values[0] * sources_[0].scale;
      for (size_t i = 0; i < values.size(); ++i) {
        const double value = std::isfinite(values[i]) ? values[i] * sources_[i].scale : 0;
        sources_[i].field(all[launches[range]]) +=
            (sources_[i].is_share ? value * time_us : value) / static_cast<double>(calls);
      }
    }
    for (auto& [name, counters] : all) {
      std::set<double*> shares;
      for (const CounterSource& source : sources_) {
        if (source.is_share && counters.time_us > 0) shares.insert(&source.field(counters));
      }
      for (double* share : shares) *share /= counters.time_us;
    }
    return all;
  }

  CounterPlan plan;
  std::vector<const char*> names;
  std::vector<uint8_t> config;

 private:
  Handle<CUpti_Profiler_Host_Object*> object_;
  std::vector<CounterSource> sources_;
};

// The caller replays, so that each pass meets the cache as a timed launch did, and no memory is saved and restored.
std::vector<uint8_t> collect_passes(CUcontext context, CounterHost& host, const ProfileRequest& request,
                                    size_t ranges) {
  const CounterApi& api = counter_api();
  std::vector<uint8_t> data;
  const Handle<CUpti_RangeProfiler_Object*> owner(
      call_cupti(api.cuptiRangeProfilerEnable, KGAUGE_PARAMS(RangeProfiler_Enable, context)).pRangeProfilerObject,
      [&](CUpti_RangeProfiler_Object* object) {
        auto params = KGAUGE_PARAMS(RangeProfiler_Disable, object);
        api.cuptiRangeProfilerDisable(&params);
      });
  CUpti_RangeProfiler_Object* profiler = owner.get();
  data.resize(call_cupti(api.cuptiRangeProfilerGetCounterDataSize,
                         KGAUGE_PARAMS(RangeProfiler_GetCounterDataSize, profiler, host.names.data(), host.names.size(),
                                       ranges, static_cast<uint32_t>(ranges)))
                  .counterDataSize);
  call_cupti(api.cuptiRangeProfilerCounterDataImageInitialize,
             KGAUGE_PARAMS(RangeProfiler_CounterDataImage_Initialize, profiler, data.size(), data.data()));
  auto config = KGAUGE_PARAMS(RangeProfiler_SetConfig, profiler, host.config.size(), host.config.data(), data.size(),
                              data.data(), CUPTI_AutoRange, CUPTI_UserReplay, ranges);
  config.numNestingLevels = config.minNestingLevel = config.targetNestingLevel = 1;
  call_cupti(api.cuptiRangeProfilerSetConfig, config);
  bool done = false;
  for (size_t pass = 0; !done && pass <= 2 * host.plan.passes; ++pass) {
    request.replay_within([&](const std::function<void()>& work) {
      CudaContext::synchronize();
      call_cupti(api.cuptiRangeProfilerStart, KGAUGE_PARAMS(RangeProfiler_Start, profiler));
      work();
      CudaContext::synchronize();
      done =
          call_cupti(api.cuptiRangeProfilerStop, KGAUGE_PARAMS(RangeProfiler_Stop, profiler)).isAllPassSubmitted != 0;
    });
  }
  call_cupti(api.cuptiRangeProfilerDecodeData, KGAUGE_PARAMS(RangeProfiler_DecodeData, profiler));
  const size_t counted = call_cupti(api.cuptiRangeProfilerGetCounterDataInfo,
                                    KGAUGE_PARAMS(RangeProfiler_GetCounterDataInfo, data.data(), data.size()))
                             .numTotalRanges;
  if (!done || counted != ranges)
    fail({}, "the profiler saw {} of its {} launches; launch the same kernels on every call, outside any graph",
         counted, ranges);
  return data;
}

}  // namespace

CounterPlan plan_counters(const std::string& chip) { return CounterHost(chip, nullptr).plan; }

std::map<std::string, Counters> read_counters(CudaContext& context, const ProfileRequest& request,
                                              const Strings& launches) {
  const CounterApi& api = counter_api();
  call_cupti(api.cuptiProfilerInitialize, KGAUGE_PARAMS(Profiler_Initialize));
  const Handle<int> initialised(0, [&](int) {
    auto params = KGAUGE_PARAMS(Profiler_DeInitialize);
    api.cuptiProfilerDeInitialize(&params);
  });
  const std::string chip =
      call_cupti(api.cuptiDeviceGetChipName, KGAUGE_PARAMS(Device_GetChipName, static_cast<size_t>(context.device())))
          .pChipName;
  auto availability = call_cupti(api.cuptiProfilerGetCounterAvailability,
                                 KGAUGE_PARAMS(Profiler_GetCounterAvailability, context.get()));
  std::vector<uint8_t> available(availability.counterAvailabilityImageSize);
  availability.pCounterAvailabilityImage = available.data();
  call_cupti(api.cuptiProfilerGetCounterAvailability, availability);
  CounterHost host(chip, available.data());
  return host.evaluate(collect_passes(context.get(), host, request, launches.size()), launches, request.calls);
}

}  // namespace kgauge
#else
namespace kgauge {

CounterPlan plan_counters(const std::string& /*chip*/) {
  fail({}, "kgauge was built with the headers of a CUDA older than 12.6; build it with newer ones");
}

std::map<std::string, Counters> read_counters(CudaContext& /*context*/, const ProfileRequest& /*request*/,
                                              const Strings& /*launches*/) {
  plan_counters("");
  return {};
}

}  // namespace kgauge
#endif
