#include <cupti_pcsampling.h>

#include <algorithm>
#include <cmath>

#include "device/cuda/module.h"
#include "device/cuda/profiling.h"
#include "device/cuda/toolkit.h"

// clang-format off
#define KGAUGE_SAMPLING_FUNCTIONS(X) \
  X(cuptiPCSamplingEnable) X(cuptiPCSamplingDisable) X(cuptiPCSamplingStart) X(cuptiPCSamplingStop) \
  X(cuptiPCSamplingGetNumStallReasons) X(cuptiPCSamplingGetStallReasons) X(cuptiPCSamplingGetData) \
  X(cuptiPCSamplingSetConfigurationAttribute)
// clang-format on

namespace kgauge {
namespace {

struct SamplingApi {
  KGAUGE_SAMPLING_FUNCTIONS(KGAUGE_DECLARE)
};

// Each unit takes about this many samples, in about this much of the kernel's time.
constexpr double kSamplesOfUnit = 2000, kSampledUs = 1000;
constexpr double kCyclesPerUs = 1700, kLeastPeriodExponent = 7, kMostPeriodExponent = 24;
constexpr int64_t kMostReplays = 200;

// Room for the samples of so many instructions.
class PcBuffer {
 public:
  explicit PcBuffer(size_t reasons) : reasons_(kPcs * reasons), pcs_(kPcs) {
    for (size_t i = 0; i < kPcs; ++i)
      pcs_[i] = {.size = sizeof(CUpti_PCSamplingPCData), .stallReason = &reasons_[i * reasons]};
    data = {.size = sizeof(CUpti_PCSamplingData), .collectNumPcs = kPcs, .pPcData = pcs_.data()};
  }
  CUpti_PCSamplingData data{};

 private:
  static constexpr size_t kPcs = 4096;
  std::vector<CUpti_PCSamplingStallReason> reasons_;
  std::vector<CUpti_PCSamplingPCData> pcs_;
};

class PcSampler {
 public:
  explicit PcSampler(CUcontext context) : context_(context) {
    const auto library = find_toolkit_library("cupti");
    KGAUGE_SAMPLING_FUNCTIONS(KGAUGE_REQUIRE)
  }

  std::map<std::string, PcSamples> run(const ProfileRequest& request) {
    const double replay_us = std::max(request.call_us * static_cast<double>(request.calls), 1.0);
    const auto replays = std::clamp(static_cast<int64_t>(kSampledUs / replay_us), int64_t{1}, kMostReplays);
    const double cycles = replay_us * static_cast<double>(replays) * kCyclesPerUs;
    std::optional<PcBuffer> own;  // CUPTI writes to it until sampling is disabled
    {
      CUpti_PCSamplingEnableParams enable{CUpti_PCSamplingEnableParamsSize, nullptr, context_};
      check_profiling(api.cuptiPCSamplingEnable(&enable));
      const Handle<CUcontext> enabled(context_, [&](CUcontext context) {
        CUpti_PCSamplingDisableParams disable{CUpti_PCSamplingDisableParamsSize, nullptr, context};
        api.cuptiPCSamplingDisable(&disable);
      });
      learn_reasons();
      configure(own.emplace(indices_.size()),
                std::clamp(std::log2(cycles / kSamplesOfUnit), kLeastPeriodExponent, kMostPeriodExponent));
      CUpti_PCSamplingStartParams start{CUpti_PCSamplingStartParamsSize, nullptr, context_};
      check_profiling(api.cuptiPCSamplingStart(&start));
      for (int64_t i = 0; i < replays; ++i) request.replay_within([](const auto& work) { work(); });
      CudaContext::synchronize();
      CUpti_PCSamplingStopParams stop{CUpti_PCSamplingStopParamsSize, nullptr, context_};
      check_profiling(api.cuptiPCSamplingStop(&stop));
      PcBuffer taken(indices_.size());
      CUpti_PCSamplingGetDataParams get{CUpti_PCSamplingGetDataParamsSize, nullptr, context_, &taken.data};
      do {
        check_profiling(api.cuptiPCSamplingGetData(&get));
        take(taken.data);
      } while (taken.data.remainingNumPcs > 0 && taken.data.totalNumPcs > 0);
    }
    take(own->data);
    if (samples_.empty()) fail({}, "sampling stops working once a process has read counters; explain in a new one");
    return std::move(samples_);
  }

 private:
  void learn_reasons() {
    constexpr std::string_view kBefore = "stalled_";
    size_t count = 0;
    CUpti_PCSamplingGetNumStallReasonsParams number{CUpti_PCSamplingGetNumStallReasonsParamsSize, nullptr, context_,
                                                    &count};
    check_profiling(api.cuptiPCSamplingGetNumStallReasons(&number));
    indices_.resize(count);
    std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
    std::vector<char*> names(count);
    std::transform(texts.begin(), texts.end(), names.begin(), [](auto& text) { return text.data(); });
    CUpti_PCSamplingGetStallReasonsParams reasons{
        CUpti_PCSamplingGetStallReasonsParamsSize, nullptr, context_, count, indices_.data(), names.data()};
    check_profiling(api.cuptiPCSamplingGetStallReasons(&reasons));
    for (size_t i = 0; i < count; ++i) {
      const std::string_view name = names[i];
      if (has_text(name, kBefore) && !name.ends_with("_not_issued"))
        members_[indices_[i]] = stall_named(name.substr(name.find(kBefore) + kBefore.size()));
    }
  }

  void configure(PcBuffer& buffer, double period_exponent) {
    std::array<CUpti_PCSamplingConfigurationInfo, 5> all{};
    auto attribute = [&, next = size_t{0} ](CUpti_PCSamplingConfigurationAttributeType type) mutable -> auto& {
      all.at(next).attributeType = type;
      return all.at(next++).attributeData;
    };
    attribute(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {
        static_cast<uint32_t>(period_exponent)};
    attribute(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {indices_.size(),
                                                                                         indices_.data()};
    attribute(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {&buffer.data};
    attribute(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL).enableStartStopControlData = {1};
    attribute(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
        CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
    CUpti_PCSamplingConfigurationInfoParams params{CUpti_PCSamplingConfigurationInfoParamsSize, nullptr, context_,
                                                   all.size(), all.data()};
    check_profiling(api.cuptiPCSamplingSetConfigurationAttribute(&params));
  }

  void take(const CUpti_PCSamplingData& data) {
    for (size_t i = 0; i < data.totalNumPcs; ++i) {
      const CUpti_PCSamplingPCData& pc = data.pPcData[i];
      if (pc.functionName == nullptr) continue;
      Stalls& stalls = samples_[kernel_name_of(pc.functionName)][pc.pcOffset];
      for (size_t r = 0; r < pc.stallReasonCount; ++r) {
        const auto member = members_.find(pc.stallReason[r].pcSamplingStallReasonIndex);
        if (member != members_.end()) stalls.*member->second += pc.stallReason[r].samples;
      }
    }
  }

  SamplingApi api;
  CUcontext context_;
  std::vector<uint32_t> indices_;
  std::map<uint32_t, double Stalls::*> members_;
  std::map<std::string, PcSamples> samples_;
};

}  // namespace

std::map<std::string, PcSamples> sample_pcs(CudaContext& context, const ProfileRequest& request) {
  return PcSampler(context.get()).run(request);
}

}  // namespace kgauge
