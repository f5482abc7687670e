// How a kernel is to be timed. The command line, the C++ library and Python all take their options from here.
#pragma once

#include <cstdint>
#include <optional>

namespace kgauge::api {

struct TimeOptions {
  bool cold = true;  // false leaves the data in the cache
  double budget_s = 0.5;
  std::optional<std::int64_t> warmup, samples, batch;
  double sustained_s = 0;
  double pause_s = 0;
  double interval = 0.005;
};

// One of the numbers above: --NAME on the command line, and NAME= in Python. It is a real or a count.
struct TimeOption {
  const char* name;
  const char* kind;
  double least, most;
  const char* help;
  double TimeOptions::*real = nullptr;
  std::optional<std::int64_t> TimeOptions::*count = nullptr;
};

inline constexpr TimeOption kTimeOptions[] = {
    {"sustained", "SECONDS", 0, 86400, "Run this long without a pause, and report the second half",
     &TimeOptions::sustained_s},
    {"budget", "SECONDS", 0.001, 86400, "Time after which sampling ends, narrow interval or not",
     &TimeOptions::budget_s},
    {"interval", "SHARE", 0, 1, "Sampling ends once the median is known to within this share", &TimeOptions::interval},
    {"pause", "SECONDS", 0, 60, "Rest this long before each sample, so that the device stays cool",
     &TimeOptions::pause_s},
    {"warmup", "N", 0, 1e6, "Samples to discard first. Default: until the time is steady", nullptr,
     &TimeOptions::warmup},
    {"samples", "N", 1, 1e6, "Samples to take. Default: until the interval is narrow", nullptr, &TimeOptions::samples},
    {"batch", "N", 1, 1e6, "Launches in a sample. Default: what suits the timer and the kernel", nullptr,
     &TimeOptions::batch}};

}  // namespace kgauge::api
