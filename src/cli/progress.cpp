#include "cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/output.h"
#include "report/columns.h"

namespace kgauge {

ProgressBar::ProgressBar() {
  if (!is_terminal(stderr)) return;
  winsize size{};
  width_ = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

ProgressBar::~ProgressBar() {
  if (width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(width_ - 1), "");
}

void ProgressBar::show(std::string_view stage, size_t done, size_t total, const std::string& item) const {
  constexpr size_t kCells = 20;
  if (width_ == 0) return;
  const size_t filled = std::min(kCells * done / std::max<size_t>(total, 1), kCells);
  const std::string line =
      fmt::format("[{:<{}}] {} {}/{} {}", std::string(filled, '#'), kCells, stage, done, total, printable_line(item));
  // The cursor goes back to the start, so that what a kernel prints replaces the bar.
  fmt::print(stderr, "\r{0:<{1}.{1}}\r", line, width_ - 1);
}

}  // namespace kgauge
