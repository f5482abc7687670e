#include <cupti.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "device/cuda/timers.h"
#include "device/cuda/toolkit.h"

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

// One operation that the GPU ran.
struct Activity {
  uint32_t correlation, stream;
  uint64_t start_ns, end_ns;
  int Sample::*counter;
};

// CUPTI's callbacks take no argument of ours, so what they gather is global.
struct CuptiState {
  CuptiApi api;
  std::mutex mutex;
  std::vector<Activity> activities;
  CUpti_SubscriberHandle subscriber = nullptr;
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
void keep_activity(const Record& record, int Sample::*counter) {
  cupti().activities.push_back({record.correlationId, record.streamId, record.start, record.end, counter});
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
      keep_activity(*reinterpret_cast<CUpti_ActivityKernel9*>(record), &Sample::kernels);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      keep_activity(*reinterpret_cast<CUpti_ActivityMemset4*>(record), &Sample::device_copies);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<CUpti_ActivityMemcpy5*>(record);
      keep_activity(copy,
                    copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD ? &Sample::device_copies : &Sample::host_copies);
    }
  }
}

void CUPTIAPI note_marker(void* /*ours*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data) {
  last_marker = static_cast<const CUpti_CallbackData*>(data)->correlationId;
}

void check_cupti(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  cupti().api.cuptiGetResultString(result, &text);
  fail({}, "CUPTI gives {}; detach any profiler, or set KGAUGE_CUDA_TIMER=events", text);
}

void subscribe_to_cupti() {
  if (environment("KGAUGE_CUDA_TIMER") == "events") fail({}, "KGAUGE_CUDA_TIMER asks for events");
  const auto library = find_toolkit_library("cupti");
  if (!library) fail({}, "CUPTI {} is not installed; install it with the CUDA toolkit", CUDA_VERSION / 1000);
  CuptiApi& api = cupti().api;
  KGAUGE_CUPTI_FUNCTIONS(KGAUGE_REQUIRE)
  CUpti_SubscriberHandle subscriber = nullptr;
  check_cupti(api.cuptiSubscribe(&subscriber, note_marker, nullptr));
  cupti().subscriber = subscriber;
  check_cupti(
      api.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxGetApiVersion));
  check_cupti(api.cuptiActivityRegisterCallbacks(give_record_buffer, take_record_buffer));
  for (const CUpti_ActivityKind kind : kTracedKinds) check_cupti(api.cuptiActivityEnable(kind));
}

// Every driver call gets the next correlation number, on whichever thread it is made, and each record carries the
// number of the call that caused it. A sample is therefore the records between two calls that do nothing.
class CuptiTimer : public Timer {
 public:
  explicit CuptiTimer(CudaContext& context) : context_(context) {
    for (CUstream stream : {context.stream(), CUstream{nullptr}}) {
      check_cupti(cupti().api.cuptiGetStreamIdEx(context.get(), stream, 0, &ordered_streams_.emplace_back()));
    }
  }
  ~CuptiTimer() override { context_.release_stream(); }

  [[nodiscard]] TimerInfo info() const override {
    return {.name = "cupti", .resolution_us = 0.032, .counts_launches = true};
  }

  void sample(const std::function<void()>& work) override {
    if (isolate_) {
      CudaContext::synchronize();
    } else if (markers_.empty() || (renews_hold_ && now_s() - held_at_s_ > kHoldRenewalS)) {
      context_.release_stream();
      context_.hold_stream();
      held_at_s_ = now_s();
    }
    const double start_s = now_s();
    markers_.push_back(marker());
    work();
    markers_.push_back(marker());
    // It waits for the GPU, or is too slow for any hold.
    if (now_s() - start_s > kHoldRenewalS) renews_hold_ = false;
    if (isolate_) CudaContext::synchronize();
  }

  std::vector<Sample> collect() override {
    context_.release_stream();
    CudaContext::synchronize();
    const std::vector<uint32_t> markers = std::exchange(markers_, {});
    std::vector<Sample> samples(markers.size() / 2);
    std::vector<std::vector<std::pair<uint64_t, uint64_t>>> intervals_ns(samples.size());
    for (const Activity& activity : take_activities()) {
      const auto passed = std::upper_bound(markers.begin(), markers.end(), activity.correlation) - markers.begin();
      if (passed % 2 == 0) continue;
      if (activity.start_ns == 0 || activity.end_ns < activity.start_ns) fail_on_lost_records();
      Sample& sample = samples[passed / 2];
      ++(sample.*activity.counter);
      sample.side_stream |= !contains(ordered_streams_, activity.stream);
      side_stream_seen_ |= sample.side_stream;
      intervals_ns[passed / 2].emplace_back(activity.start_ns, activity.end_ns);
    }
    for (size_t i = 0; i < samples.size(); ++i) set_times(samples[i], intervals_ns[i]);
    isolate_ = side_stream_seen_;
    renews_hold_ = !intervals_ns.empty() && intervals_ns.back().size() > 1;
    return samples;
  }

 private:
  // A hold gives up after 5 ms. A slow host, as Python is, would then show in the gaps between a sample's launches.
  static constexpr double kHoldRenewalS = 0.002;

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
  std::vector<uint32_t> ordered_streams_;  // ours and the default stream, which wait for each other
  std::vector<uint32_t> markers_;
  // Work on a side stream could overlap its neighbours, so each sample runs alone until there is known to be none.
  bool isolate_ = true;
  bool side_stream_seen_ = false;
  bool renews_hold_ = false;
  double held_at_s_ = 0;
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

void stop_cupti() {
  CuptiState& state = cupti();
  state.obstacle.reset();
  if (state.subscriber == nullptr) return;
  for (const CUpti_ActivityKind kind : kTracedKinds) state.api.cuptiActivityDisable(kind);
  state.api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  state.api.cuptiUnsubscribe(std::exchange(state.subscriber, nullptr));
  const std::scoped_lock lock(state.mutex);
  state.activities.clear();
}

std::unique_ptr<Timer> make_cupti_timer(CudaContext& context) { return std::make_unique<CuptiTimer>(context); }

}  // namespace kgauge
