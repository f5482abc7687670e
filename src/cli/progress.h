// A progress bar on standard error, when that is a terminal.
#pragma once

#include <string>
#include <string_view>

namespace kgauge {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::string_view stage, size_t done, size_t total, const std::string& item) const;

 private:
  size_t width_ = 0;  // 0 when nothing is to be shown
};

}  // namespace kgauge
