#include <cupti.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "device/cuda/module.h"
#include "device/cuda/occupancy.h"
#include "device/cuda/timers.h"
#include "device/cuda/toolkit.h"
#include "device/cuda/trace.h"

// clang-format off
#define KGAUGE_CUPTI_FUNCTIONS(X) \
  X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiEnableCallback) X(cuptiGetResultString) X(cuptiGetStreamIdEx) \
  X(cuptiActivityEnable) X(cuptiActivityDisable) X(cuptiActivityRegisterCallbacks) X(cuptiActivityFlushAll) \
  X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords)
// clang-format on

namespace kgauge {
namespace {

struct CuptiApi {
  KGAUGE_CUPTI_FUNCTIONS(KGAUGE_DECLARE)
};

// CUPTI's callbacks take no argument of ours, so what they gather is global.
struct CuptiState {
  CuptiApi api;
  std::mutex mutex;
  std::vector<Activity> activities;
  std::map<std::string, std::string, std::less<>> names;  // of kernels, by their symbols
  CUpti_SubscriberHandle subscriber = nullptr;
  std::atomic<bool> tracing = false;
  std::optional<std::string> obstacle;  // set once a start has been tried
};
constexpr std::array kTracedKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMSET};
CuptiState& cupti() {
  static auto* const state = new CuptiState;  // CUPTI may call back while statics are being destroyed
  return *state;
}
thread_local uint32_t last_marker = 0;

template <typename Record>
void keep_activity(const Record& record, Activity::Kind kind, std::string_view name) {
  cupti().activities.push_back({kind, record.correlationId, record.streamId, {record.start, record.end, name}});
}

const std::string& lasting_name(std::string_view symbol) {
  auto found = cupti().names.find(symbol);
  if (found == cupti().names.end()) found = cupti().names.emplace(symbol, kernel_name_of(std::string(symbol))).first;
  return found->second;
}

void CUPTIAPI give_record_buffer(uint8_t** buffer, size_t* size_bytes, size_t* most_records) {
  *size_bytes = size_t{1} << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size_bytes));
  *most_records = 0;
}

// Later versions of these records only add fields at the end.
void CUPTIAPI take_record_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                                 size_t used_bytes) {
  const Handle<void*> owner(buffer, std::free);
  const std::scoped_lock lock(cupti().mutex);
  for (CUpti_Activity* record = nullptr;
       cupti().api.cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto& kernel = *reinterpret_cast<CUpti_ActivityKernel9*>(record);
      keep_activity(kernel, Activity::Kind::Kernel, lasting_name(kernel.name != nullptr ? kernel.name : "a kernel"));
      cupti().activities.back().usage = {kernel.registersPerThread, kernel.localMemoryPerThread,
                                         kernel.staticSharedMemory + kernel.dynamicSharedMemory,
                                         int64_t{kernel.blockX} * kernel.blockY * kernel.blockZ,
                                         int64_t{kernel.gridX} * kernel.gridY * kernel.gridZ};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      keep_activity(*reinterpret_cast<CUpti_ActivityMemset4*>(record), Activity::Kind::DeviceCopy, "memset");
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<CUpti_ActivityMemcpy5*>(record);
      const bool within = copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
      keep_activity(copy, within ? Activity::Kind::DeviceCopy : Activity::Kind::HostCopy, "memcpy");
    }
  }
}

void CUPTIAPI note_driver_call(void* /*ours*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxGetApiVersion) {
    last_marker = call.correlationId;
  } else if (call.callbackSite == CUPTI_API_ENTER && cupti().tracing) {
    const std::scoped_lock lock(cupti().mutex);
    cupti().activities.push_back({Activity::Kind::GraphLaunch, call.correlationId});
  }
}

void check_cupti(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  cupti().api.cuptiGetResultString(result, &text);
  fail({}, "CUPTI gives {}; detach any profiler, or set KGAUGE_CUDA_TIMER=events", text);
}

void resume_tracing() {
  if (cupti().tracing.exchange(true)) return;
  for (const CUpti_ActivityKind kind : kTracedKinds) check_cupti(cupti().api.cuptiActivityEnable(kind));
}

void subscribe_to_cupti() {
  if (environment("KGAUGE_CUDA_TIMER") == "events") fail({}, "KGAUGE_CUDA_TIMER asks for events");
  const auto library = find_toolkit_library("cupti");
  if (!library) fail({}, "CUPTI is not installed; {}", how_to_install_cuda());
  CuptiApi& api = cupti().api;
  KGAUGE_CUPTI_FUNCTIONS(KGAUGE_REQUIRE)
  CUpti_SubscriberHandle subscriber = nullptr;
  check_cupti(api.cuptiSubscribe(&subscriber, note_driver_call, nullptr));
  cupti().subscriber = subscriber;
  for (const CUpti_CallbackId id : {CUPTI_DRIVER_TRACE_CBID_cuCtxGetApiVersion, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz})
    check_cupti(api.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  check_cupti(api.cuptiActivityRegisterCallbacks(give_record_buffer, take_record_buffer));
  resume_tracing();
}

class CuptiTimer : public Timer {
 public:
  explicit CuptiTimer(CudaContext& context) : context_(context), pacer_(context.paced_stream()) {
    for (CUstream stream : {context.stream(), CUstream{nullptr}}) {
      check_cupti(cupti().api.cuptiGetStreamIdEx(context.get(), stream, 0, &ordered_streams_.emplace_back()));
    }
  }

  [[nodiscard]] TimerInfo info() const override {
    return {.name = "cupti", .resolution_us = 0.032, .counts_launches = true};
  }

  void choose_kernel(size_t kernel) override { kernel_ = kernel; }
  void list_launches() override { limits_ = occupancy_limits(context_.device()); }

  void sample(const std::function<void()>& work) override {
    // The first launch under a new trace may load code, which waits for the stream.
    const bool alone = isolate_ || !cupti().tracing;
    if (alone) CudaContext::synchronize();
    resume_tracing();
    Bracket bracket;
    const auto marked = [&] {
      bracket.first = marker();
      work();
      bracket.last = marker();
    };
    bracket.enqueued = pacer_.enqueue(kernel_, marked, !alone);
    brackets_.push_back(bracket);
    kernels_.push_back(kernel_);
    if (alone) CudaContext::synchronize();
  }

  std::vector<Sample> collect() override {
    pacer_.release();
    CudaContext::synchronize();
    const std::vector<size_t> kernels = std::exchange(kernels_, {});
    std::vector<Sample> samples =
        samples_of(take_activities(), std::exchange(brackets_, {}), ordered_streams_, limits_.has_value());
    for (size_t i = 0; i < samples.size(); ++i) {
      if (samples[i].lost) fail_on_lost_records();
      for (Resources& launch : samples[i].launches) launch = with_occupancy(launch, *limits_);
      side_stream_seen_ |= samples[i].side_stream;
      pacer_.set_operations(kernels[i], samples[i].kernels + samples[i].device_copies + samples[i].host_copies);
    }
    if (!samples.empty()) context_.time_default_stream(samples.back().on_default_stream);
    isolate_ = side_stream_seen_;
    return samples;
  }

 private:
  [[nodiscard]] uint32_t marker() const {
    unsigned version = 0;
    const uint32_t before = last_marker;
    cuda().cuCtxGetApiVersion(context_.get(), &version);
    if (last_marker == before) fail_on_lost_records();
    return last_marker;
  }

  [[noreturn]] static void fail_on_lost_records() {
    fail({}, "CUPTI lost records, so the time is unknown; use a smaller --batch, or set KGAUGE_CUDA_TIMER=events");
  }

  static std::vector<Activity> take_activities() {
    check_cupti(cupti().api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    size_t dropped = 0;
    check_cupti(cupti().api.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
    if (dropped > 0) fail_on_lost_records();
    const std::scoped_lock lock(cupti().mutex);
    return std::exchange(cupti().activities, {});
  }

  CudaContext& context_;
  Pacer pacer_;
  std::vector<uint32_t> ordered_streams_;  // ours and the default stream, which wait for each other
  std::vector<Bracket> brackets_;
  std::vector<size_t> kernels_;  // of each bracket
  size_t kernel_ = 0;
  std::optional<cudaOccDeviceProp> limits_;  // if launches are listed
  // Work on a side stream could overlap its neighbours, so each sample runs alone until there is known to be none.
  bool isolate_ = true;
  bool side_stream_seen_ = false;
};

}  // namespace

std::string start_cupti() {
  if (cupti().obstacle) return *cupti().obstacle;
  try {
    subscribe_to_cupti();
    return cupti().obstacle.emplace();
  } catch (const Error& error) {
    return cupti().obstacle.emplace(split(error.what(), ';').at(0));
  }
}

bool pause_tracing() {
  if (!cupti().tracing.exchange(false)) return false;
  for (const CUpti_ActivityKind kind : kTracedKinds) cupti().api.cuptiActivityDisable(kind);
  return true;
}

void stop_cupti() {
  CuptiState& state = cupti();
  state.obstacle.reset();
  if (state.subscriber == nullptr) return;
  pause_tracing();
  state.api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  state.api.cuptiUnsubscribe(std::exchange(state.subscriber, nullptr));
  const std::scoped_lock lock(state.mutex);
  state.activities.clear();
}

std::unique_ptr<Timer> make_cupti_timer(CudaContext& context) { return std::make_unique<CuptiTimer>(context); }

}  // namespace kgauge
