// One line of a benchmark's log, such as "LABEL: 0.1234 ms 400.0 GB/s rel_l2=1.7e-03 PASS".
#pragma once

#include <map>
#include <optional>
#include <string>

namespace kgauge {

struct LogLine {
  std::string label;
  std::optional<double> time_us;  // as printed, so perhaps not finite
  double resolution_us = 0;
  bool passes = false, fails = false;
  std::map<std::string, double> errors;
};

// A line that has neither a time nor a failure is no result.
LogLine read_log_line(std::string_view line);

}  // namespace kgauge
