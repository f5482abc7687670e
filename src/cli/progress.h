// A progress bar on standard error, when that is a terminal.
#pragma once

#include <string>
#include <string_view>

#include "model/result.h"

namespace kgauge {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::string_view stage, size_t done, size_t total, const std::string& item);
  // While a compiler keeps the run waiting, the results so far are shown above the bar.
  void add(const Result& result);

 private:
  size_t width_ = 0;  // 0 when nothing is to be shown
  std::string unshown_;
  double last_result_s_ = 0;
};

}  // namespace kgauge
