// Checks one timer against another that shares nothing with it. It knows no device and no real clock.
#pragma once

#include "device/timer.h"

namespace kgauge {

// What a timer gives for a batch of calls. The times are of one call.
struct Reading {
  double span_us = 0, busy_us = 0, host_us = 0;
  int64_t calls = 1;  // in one sample
  int operations = 0;
  bool host_paced = false, side_stream = false;
};

struct Opinion {
  bool agrees = false;
  Reading first, second;  // the closest that they came
  double host_us = 0;     // the least that a call took to enqueue, under the second timer
};

// The two take turns until they agree, so a clock that moves or a moment's interruption is no disagreement. The first
// timer has the last turn.
Opinion ask_second_opinion(const std::function<Reading()>& read_first, const std::function<Reading()>& read_second,
                           const TimerInfo& second, bool on_gpu);

// How far the timer's own costs could lengthen this reading.
double known_excess_us(const Reading& reading, const TimerInfo& timer);

}  // namespace kgauge
