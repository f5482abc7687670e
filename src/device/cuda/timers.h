// The CUDA timers: CUPTI's activity records, or events where CUPTI cannot be had.
#pragma once

#include <memory>

#include "device/cuda/context.h"
#include "device/timer.h"

namespace kgauge {

// Starts CUPTI unless it is running. Returns why it cannot be used, or nothing if it can.
std::string start_cupti();
// No timer may be in use.
void stop_cupti();

std::unique_ptr<Timer> make_cupti_timer(CudaContext& context);
std::unique_ptr<Timer> make_event_timer(CudaContext& context, const std::string& why);

}  // namespace kgauge
