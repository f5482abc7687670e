// Made-up results for the tests of reports.
#pragma once

#include <gtest/gtest.h>

#include "report/report.h"

namespace kgauge {

// A verified case of the benchmark "add" at n = 8, which moves 8,000 bytes and does 2,000 FLOPs.
inline Result timed_result(const std::string& kernel, double median_us, const Scope& variant = {}) {
  Result result{{.id = "add/" + kernel,
                 .benchmark = "add",
                 .kernel = kernel,
                 .device = "cpu",
                 .axes = {{"n", int64_t{8}}},
                 .variant = variant},
                {.status = Status::Ok}};
  result.error = {.max_abs = 0.001, .of_bound = 0.25};
  result.timing = {.samples_us = {median_us, 2 * median_us},
                   .median_us = median_us,
                   .mean_us = 1.5 * median_us,
                   .min_us = 0.5 * median_us,
                   .p10_us = 0.75 * median_us,
                   .ci_us = {0.875 * median_us, 1.25 * median_us},
                   .stable = true,
                   .timer = "clock",
                   .cache = "cold"};
  result.launches = 1;
  result.flops = 2000;
  result.bytes = 8000;
  return result;
}

// It keeps its timing, as does a case that fails the checks after it was timed.
inline Result with_status(Result result, Status status, const std::string& reason = "") {
  result.status = status;
  result.reason = reason;
  return result;
}

inline Result on_device(Result result, const std::string& device) {
  result.device = device;
  return result;
}

inline Result at_size(Result result, int64_t n) {
  result.axes = {{"n", n}};
  return result;
}

inline Scope block_of(int64_t size) { return {{"B", size}}; }

}  // namespace kgauge
