// Times work by a timestamp query before it and one after it.
#pragma once

#include "device/timer.h"
#include "device/vulkan/context.h"

namespace kgauge::vulkan {

// A counter of `bits` may wrap between the two.
double elapsed_us(uint64_t start, uint64_t end, uint32_t bits, double period_ns);

// The queue must have timestamps.
std::unique_ptr<Timer> make_timer(Context& context);

}  // namespace kgauge::vulkan
