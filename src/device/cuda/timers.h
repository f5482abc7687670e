// The CUDA timers: CUPTI's activity records, and events as a second opinion or where CUPTI cannot be had.
#pragma once

#include <memory>

#include "device/cuda/context.h"
#include "device/timer.h"

namespace kgauge {

// Starts CUPTI unless it is running. Returns why it cannot be used, or nothing if it can.
std::string start_cupti();
// Until a CUPTI timer's next sample. Returns whether it was tracing.
bool pause_tracing();
// No timer may be in use.
void stop_cupti();

std::unique_ptr<Timer> make_cupti_timer(CudaContext& context);
// `why` is empty for a second opinion.
std::unique_ptr<Timer> make_event_timer(CudaContext& context, const std::string& why);

}  // namespace kgauge
